//! Whether a number keeps its digits on the way to the tool. A double would turn one 19-digit id into another.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::field_path::FieldPath;
use crate::json::{Json, Kind};
use crate::outcome::Repaired;
use crate::{rule, syntax};

/// How the program that runs a call holds its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Numbers {
    #[default]
    Exact,
    /// Integers of 64 bits are exact, and all else is a double.
    Integers64,
    Doubles,
    /// They may be doubles, so no repair may make a long number of something else.
    Unknown,
}

impl Numbers {
    /// Where the repair of the arguments `sent` has a number that would reach the tool as another.
    pub(crate) fn rounded_in(self, repaired: &Repaired, sent: &str) -> Option<FieldPath> {
        if self == Self::Exact {
            return None;
        }
        // In markup, a value has no type but the one that we give it.
        let is_markup = repaired.changes.iter().any(|change| change.rule == rule::LEAKED_CALL);
        let sent_numbers = LazyCell::new(|| {
            let sent = syntax::strict(sent).unwrap_or_default();
            HashSet::<String>::from_iter(
                sent.descendants().filter(|part| part.kind() == Kind::Number).map(Json::to_string),
            )
        });
        let is_rounded = |digits: &str| match self {
            _ if fits_double(digits) => false,
            Self::Integers64 => digits.parse::<i64>().is_err() && digits.parse::<u64>().is_err(),
            Self::Unknown => is_markup || !sent_numbers.contains(digits),
            Self::Exact | Self::Doubles => true,
        };
        find(&repaired.input, is_rounded)
    }

    /// Where `value` has a number that would reach the tool as infinity, as `1e999` does.
    pub(crate) fn overflow_in(self, value: &Json) -> Option<FieldPath> {
        let overflows = |digits: &str| {
            let is_exact = self == Self::Exact && !digits.contains(['.', 'e', 'E']);
            !is_exact && digits.parse().is_ok_and(f64::is_infinite)
        };
        find(value, overflows)
    }
}

fn find(value: &Json, test: impl Fn(&str) -> bool) -> Option<FieldPath> {
    FieldPath::of_first(value, &|part| matches!(part, Json::Number(digits) if test(digits)))
}

/// Whether a double that is read from these digits is written with the same ones.
fn fits_double(digits: &str) -> bool {
    let significant = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    digits.parse::<f64>().is_ok_and(|float| significant(&format!("{float:e}")) == significant(digits))
}

#[cfg(test)]
mod tests {
    use super::{Numbers, fits_double};
    use crate::{ToolSet, Verdict};

    #[test]
    fn a_number_that_would_arrive_as_infinity_is_refused() {
        let definition = r#"{"name": "f", "parameters": {"properties": {"n": {"type": "integer"}, "any": {}}}}"#;
        let mut tools = ToolSet::new(definition).unwrap();
        for call in [r#"{"n": 1e999}"#, r#"{"n": "1e999"}"#, "{n: 1E+309}", r#"{"any": [-1.5e999]}"#] {
            assert_eq!(tools.repair("f", call).outcome, Verdict::Invalid, "{call}");
        }
        let long = format!(r#"{{"n": {}}}"#, "9".repeat(400));
        for call in [r#"{"n": 1e308}"#, r#"{"any": "1e999"}"#, &long] {
            assert_eq!(tools.repair("f", call).outcome, Verdict::Valid, "{call}");
        }
        tools.numbers = Numbers::Unknown;
        assert_eq!(tools.repair("f", &long).outcome, Verdict::Invalid);
    }

    #[test]
    fn a_number_fits_a_double_unless_it_loses_digits() {
        for number in ["0", "-0.0", "1.50", "9000", "1e21", "0.1", "9007199254740992"] {
            assert!(fits_double(number), "{number}");
        }
        for number in ["9007199254740993", "0.12345678901234567891", "1e400", "1e-400"] {
            assert!(!fits_double(number), "{number}");
        }
    }
}
