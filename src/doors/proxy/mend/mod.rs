//! Mends a request that the provider has refused. Each mend changes a [`Draft`].

mod draft;
mod ids;
mod messages;
mod pairing;
mod reasoning;
mod refusal;
mod respelled;
mod schema;
mod sending;
#[cfg(test)]
mod tests;
mod tools;

pub use reasoning::key as reasoning_key;
pub use refusal::Refusal;
pub use respelled::Respelled;
pub use sending::{as_kept, is_refusal};

use draft::Draft;
use toolsplint_core::engine::rule::{self, Rule};

pub struct Mend {
    pub rule: &'static Rule,
    apply: fn(&mut Draft<'_>),
    /// Patterns that all match the words of an error which asks for it.
    signs: &'static [&'static str],
    unasked: Unasked,
}

/// One rule may have two mends, of which a provider needs only one.
impl PartialEq for Mend {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// When a mend is tried on an error that does not ask for it.
#[derive(Clone, Copy, PartialEq)]
enum Unasked {
    /// No API allows what it mends.
    AtOnce,
    /// When nothing else is left to try.
    Last,
    /// The same, if the error matches this pattern. Nearly every request has what it would change.
    LastIf(&'static str),
}
use Unasked::{AtOnce, Last, LastIf};

const REASONING: &str =
    r"reasoning_(content|details|text)|\breasoning\b|thinking\W{0,3}(block|signature)|content\S*\.thinking";
const WANTED: &str =
    r"pass(ed)? (it )?back|missing|is required|field required|must (be|contain|have|include|start)|\bexpected";
const FORBIDDEN: &str = "not (permitted|allowed|supported)|extra|unsupported|unknown|unrecogni|unexpected|forbid|additional\
                         |invalid .?signature|must not|without its|should not|cannot be modified";
const CALL_ID: &str = r"(call|tool|use)[_ .]?ids?\b|calls?\S*\.id\b";
const UNPAIRED: &str = "followed by tool|response to a prece|no tool (output|call) found|tool.{0,30}id.{0,80}not found\
                        |without .?tool_result|corresponding .?tool_use|number of function calls|does not follow tool call";
const USER_AFTER_RESULT: &str = r"\buser\b.{0,20}(after|follow).{0,20}\btool\b|roles must alternate";
/// Some errors name no more than a keyword, or the tool.
const SCHEMA: &str = "schema|parameters|grammar|gbnf|regex|pattern|[$](ref|defs)|(any|one|all)_?of|properties|enum|keyword\
                          |(max|min)_?(length|items)|tools|(tool|function).(def|decl)|工具";
const MALFORMED: &str = "not of type|not valid under|must be an? (array|object|string|integer|number|boolean)|missing.{0,9}items\
                         |items.{0,9}missing|non-unique|draft 2020|invalid type|moonshot";
const ROOT: &str = r"top.level|(must|should) (be|have).{0,30}type\W{1,5}object|(parameters|schema)\.type\b";
const LIMITS: &str =
    r"grammar|gbnf|regex|\bpattern\b|\bformat\b|(max|min)_?(length|items)|uniqueitems|propertynames|patternprop";
const RARE: &str = "(unsupported|unknown) (keyword|name)|keyword.{0,40}not (supported|permitted)";
const DIALECT: &str = r"moonshot|mfjs|unrecognized schema|(resolving|unsupported) ref|\$ref|have a .?type.? key";
const STRICT: &str = r"\bstrict\b|required to be supplied|additionalproperties.{0,40}false";

/// In the order in which they are applied. Reasoning is found by the ids that the client knows, so it comes before those.
pub static ALL: &[Mend] = &[
    mend(rule::EMPTY_LIST, messages::drop_empty_lists, &["tool", "empty (array|list)|minimum length 1"], AtOnce),
    mend(rule::NAMELESS_CALL, pairing::name_calls, &["name", "non-empty|empty string|at least 1 char"], AtOnce),
    mend(rule::CALL_PAIRING, pairing::pair, &[UNPAIRED], AtOnce),
    mend(
        rule::LATE_SYSTEM,
        messages::keep_one_system,
        &[r"(system|developer)\W{0,3}(message|role|prompt)|role\W{0,4}(system|developer)"],
        Last,
    ),
    mend(rule::EMPTY_CONTENT, messages::reply_to_results, &[USER_AFTER_RESULT], LastIf("message.order|after role")),
    mend(rule::REASONING_PUT_BACK, reasoning::put_back, &[REASONING, WANTED], LastIf(REASONING)),
    mend(rule::REASONING_TAKEN_OUT, reasoning::take_out, &[REASONING, FORBIDDEN], LastIf(REASONING)),
    mend(
        rule::EMPTY_CONTENT,
        messages::fill_empty,
        &["content|assistant", "empty|either content|whitespace|at least 1 (char|item)"],
        Last,
    ),
    mend(rule::ODD_CALL_ID, ids::respell_odd, &[CALL_ID, "pattern|too long|unique|duplicate"], Last),
    mend(
        rule::SHORT_CALL_ID,
        ids::respell_all,
        &[CALL_ID, r"\b(9|nine)\b[ -](char|alpha|letter)|length of 9"],
        LastIf(CALL_ID),
    ),
    mend(rule::FREE_FORM_TOOL, tools::offer_as_functions, &["custom", "tool"], Last),
    mend(
        rule::ODD_TOOL_NAME,
        tools::respell_names,
        &["(tool|function).{0,30}name", "long|length|pattern|64|invalid"],
        Last,
    ),
    mend(rule::ABSENT_PARAMETERS, tools::give_parameters, &["parameters|input_schema", "empty|missing|required"], Last),
    mend(rule::MALFORMED_SCHEMA, schema::correct, &[SCHEMA, MALFORMED], Last),
    mend(rule::SCHEMA_ROOT, schema::make_root_an_object, &[SCHEMA, ROOT], Last),
    mend(rule::SCHEMA_LIMITS, schema::drop_limits, &[SCHEMA, LIMITS], LastIf(SCHEMA)),
    mend(rule::RARE_KEYWORDS, schema::drop_rare_keywords, &[SCHEMA, RARE], LastIf(SCHEMA)),
    mend(rule::PLAIN_SCHEMA, schema::make_plain, &[DIALECT], LastIf(SCHEMA)),
    mend(rule::UNMET_STRICT, schema::drop_strict, &[STRICT], LastIf(SCHEMA)),
    mend(
        rule::FORCED_CHOICE,
        tools::free_choice,
        &["tool.choice", "support|incompatible|allowed|invalid|may not|must be|forces"],
        LastIf("tool.choice"),
    ),
];

const fn mend(
    rule: &'static Rule,
    apply: fn(&mut Draft<'_>),
    signs: &'static [&'static str],
    unasked: Unasked,
) -> Mend {
    Mend { rule, apply, signs, unasked }
}

/// Whether one of the two undoes the other.
fn are_rivals(one: &Mend, other: &Mend) -> bool {
    let pair = [rule::REASONING_PUT_BACK, rule::REASONING_TAKEN_OUT];
    one != other && pair.contains(&one.rule) && pair.contains(&other.rule)
}
