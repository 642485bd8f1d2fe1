//! The one consistent way from the model's indentation to the file's.

use std::collections::{BTreeMap, BTreeSet};

use super::lines::Line;

const UNITS: [&str; 5] = ["\t", "    ", "  ", "        ", "   "];

#[derive(Clone, Copy)]
enum Mapping<'t> {
    /// One margin stands in the place of another.
    Margin { model: &'t str, file: &'t str },
    /// One unit of indentation stands for another, and the whole is moved by some levels.
    Units { model: &'static str, file: &'static str, shift: isize },
}

/// How many times `unit` starts `indent`, and the rest.
fn levels<'t>(indent: &'t str, unit: &str) -> (isize, &'t str) {
    let rest = indent.trim_start_matches(unit);
    (((indent.len() - rest.len()) / unit.len()).cast_signed(), rest)
}

impl Mapping<'_> {
    /// Spaces for alignment are carried over only if `may_align`.
    fn apply(&self, indent: &str, may_align: bool) -> Option<String> {
        match *self {
            Self::Margin { model, file } => Some(format!("{file}{}", indent.strip_prefix(model)?)),
            Self::Units { model, file, shift } => {
                let (levels, rest) = levels(indent, model);
                let is_alignment = may_align && [model, file].contains(&"\t") && !rest.contains('\t');
                let levels = usize::try_from(levels + shift).ok()?;
                if rest.is_empty() || is_alignment { Some(file.repeat(levels) + rest) } else { None }
            }
        }
    }

    /// Whether it leaves the left margin where it is.
    fn is_anchored(&self) -> bool {
        matches!(self, Self::Margin { model: "", file: "" } | Self::Units { shift: 0, .. })
    }
}

/// What one level is in the file: a tab if the lines at hand have one, and otherwise its commonest step.
fn unit_of(file: &[Line<'_>], pairs: &[(&str, &str)]) -> Option<&'static str> {
    let shown: String = pairs.iter().map(|(_, file)| *file).collect();
    if shown.contains('\t') {
        return Some("\t");
    }
    let (mut counts, mut previous) = (BTreeMap::<&'static str, usize>::new(), "");
    for line in file.iter().filter(|line| !line.is_blank()) {
        let step = line.indent().strip_prefix(previous);
        if let Some(unit) = UNITS.into_iter().find(|unit| step == Some(unit) && (shown.is_empty() || *unit != "\t")) {
            *counts.entry(unit).or_default() += 1;
        }
        previous = line.indent();
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(unit, _)| unit)
}

/// The file's indentation for each of the model's: those in `pairs`, each with what the file has for it, and `wanted`.
/// With `must_be_anchored`, no mapping counts that moves the margin.
pub fn table<'t>(
    file: &[Line<'_>],
    pairs: &[(&'t str, &str)],
    wanted: &BTreeSet<&'t str>,
    must_be_anchored: bool,
) -> Option<BTreeMap<&'t str, String>> {
    let known: BTreeMap<&str, String> = pairs.iter().map(|(model, file)| (*model, (*file).to_owned())).collect();
    let (first, its_own) = *pairs.iter().min_by_key(|(model, _)| model.len())?;
    let unit = unit_of(file, pairs);
    let is_in_style = |indent: &str| match unit {
        Some("\t") => !indent.contains(' ') || pairs.iter().any(|(_, file)| file.contains(' ')),
        Some(_) => !indent.contains('\t'),
        None => !(indent.contains('\t') && indent.contains(' ')),
    };
    let table_by = |mapping: &Mapping<'_>| {
        let fits = pairs.iter().all(|(model, file)| mapping.apply(model, true).as_deref() == Some(file));
        if !fits || (must_be_anchored && !mapping.is_anchored()) {
            return None;
        }
        let mut table = known.clone();
        for indent in wanted.iter().filter(|indent| !known.contains_key(*indent)) {
            table.insert(*indent, mapping.apply(indent, false).filter(|indent| is_in_style(indent))?);
        }
        Some(table)
    };
    let margin = match (its_own.strip_suffix(first), first.strip_suffix(its_own)) {
        (Some(file), _) => Some(Mapping::Margin { model: "", file }),
        (_, Some(model)) => Some(Mapping::Margin { model, file: "" }),
        _ => None,
    };
    let by_units =
        |model, file| Mapping::Units { model, file, shift: levels(its_own, file).0 - levels(first, model).0 };
    let by_usual_unit = UNITS.into_iter().filter_map(|model| Some(by_units(model, unit?)));
    // These lines may be indented otherwise than most of the file.
    let by_any_unit = UNITS.into_iter().map(|file| by_units("\t", file)).filter(Mapping::is_anchored);
    let units = by_usual_unit.chain(by_any_unit).find(|mapping| table_by(mapping).is_some());
    let mut candidates: Vec<_> = margin.into_iter().chain(units).collect();
    // From one level alone, a line further out may be one level out, or at the margin.
    let goes_further_out = known.len() == 1 && wanted.iter().any(|indent| indent.len() < first.len());
    if goes_further_out && !candidates.iter().all(Mapping::is_anchored) {
        return None;
    }
    candidates.sort_by_key(|mapping| !mapping.is_anchored());
    candidates.iter().find_map(table_by)
}
