//! Tools that are offered in a way which the provider does not take.

use super::draft::{Draft, named_part};
use super::respelled::TEXT_FIELD;
use crate::doors::proxy::json::object;
use crate::store::fingerprint;
use toolsplint_core::engine::Json;

const LONGEST_NAME: usize = 64;

pub fn respell_names(draft: &mut Draft<'_>) {
    let mut respelled = std::mem::take(&mut draft.respelled);
    let mut respell = |named: &mut Json| {
        let Some(named) = named_part(named) else { return };
        // A search's result names a tool by the second key.
        for key in ["name", "tool_name"] {
            named.edit(key, &mut |name| {
                if let Some(alias) = alias(name) {
                    respelled.names.insert(alias.clone(), std::mem::replace(name, alias));
                }
            });
        }
    };
    draft.tools().into_iter().for_each(&mut respell);
    draft.calls().into_iter().for_each(&mut respell);
    for result in draft.items.iter_mut().filter(|item| draft.layout.is_result(item)) {
        respell(result);
        result.list_mut("content").into_iter().flatten().for_each(&mut respell);
    }
    if let Some(choice) = draft.request.at_mut("tool_choice") {
        respell(choice);
        choice.list_mut("tools").into_iter().flatten().for_each(&mut respell);
    }
    draft.respelled = respelled;
}

/// The end of a name says most, so it is the middle that goes. The digest keeps two names apart.
fn alias(name: &str) -> Option<String> {
    let mut plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    // Kimi and Gemini take no name that starts so.
    if plain.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        plain.insert(0, 't');
    }
    if plain == name && name.len() <= LONGEST_NAME {
        return None;
    }
    let (start, rest) = plain.split_at(plain.len().min(20));
    let digest = &fingerprint(&[name])[..8];
    Some(if plain.len() + 9 <= LONGEST_NAME {
        format!("{plain}_{digest}")
    } else {
        format!("{start}_{digest}_{}", &rest[rest.len() - 34..])
    })
}

pub fn give_parameters(draft: &mut Draft<'_>) {
    let key = draft.keys.schema;
    for tool in draft.tools() {
        // Any other type is a tool of the provider's own, or takes a text.
        let takes_object =
            matches!(tool.tag(), "function" | "") || (tool.tag() == "custom" && !is_free_form(tool, key));
        let Some(tool) = named_part(tool).filter(|tool| takes_object && tool.get("name").is_some()) else { continue };
        let mut schema = tool.at(key).only(|_| true);
        if schema.get("type").is_none() && schema.get("properties").is_none() && !schema.is_empty() {
            continue;
        }
        for (member, value) in [("type", "object".into()), ("properties", object! {})] {
            if schema.at(member) == &Json::Null {
                schema.set(member, value);
            }
        }
        tool.set(key, schema);
    }
}

/// To Anthropic, any tool of the client's is a custom one.
fn is_free_form(tool: &Json, schema_key: &str) -> bool {
    tool.tag() == "custom" && schema_key == "parameters"
}

pub fn offer_as_functions(draft: &mut Draft<'_>) {
    let (key, mut names) = (draft.keys.schema, Vec::new());
    for tool in draft.tools().into_iter().filter(|tool| is_free_form(tool, key)) {
        let Some(tool) = retype(tool) else { continue };
        let mut about = "The tool's whole input, as plain text.".to_owned();
        let format = tool.remove("format").unwrap_or_default();
        if let Some(grammar) = format.text("definition").or(format.at("grammar").text("definition")) {
            about += &format!(" It follows this grammar:\n{grammar}");
        }
        let properties = object! { TEXT_FIELD: object! { "type": "string", "description": about } };
        let required = vec![Json::from(TEXT_FIELD)];
        tool.set(key, object! { "type": "object", "properties": properties, "required": required });
        names.extend(tool.text("name").map(str::to_owned));
    }
    draft.respelled.free_form = names;
    for call in draft.calls().into_iter().filter(|call| call.tag().starts_with("custom")) {
        // Providers check an item's id against its type.
        if call.get("call_id").is_some() {
            call.remove("id");
        }
        let Some(call) = retype(call) else { continue };
        let input = call.remove("input").unwrap_or_default();
        call.set("arguments", object! { TEXT_FIELD: input }.to_string());
    }
    for item in draft.items.iter_mut().chain(draft.request.at_mut("tool_choice")) {
        if item.tag().starts_with("custom") {
            retype(item);
            item.remove("id");
        }
    }
}

/// Makes a free-form tool, call or result a function's, and returns the part with its name.
fn retype(outer: &mut Json) -> Option<&mut Json> {
    outer.set("type", outer.tag().replace("custom_tool", "function").replace("custom", "function"));
    if let Some(inner) = outer.remove("custom") {
        outer.set("function", inner);
    }
    named_part(outer)
}

/// `none` is left as it is, or a call could come that the client has forbidden.
pub fn free_choice(draft: &mut Draft<'_>) {
    let Some(choice) = draft.request.at_mut("tool_choice") else { return };
    match choice.as_str().unwrap_or(choice.tag()) {
        "any" | "tool" if choice.is_container() => *choice = choice.only(|key| key != "name").with("type", "auto"),
        "required" | "any" | "function" | "custom" => *choice = "auto".into(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_is_a_name_that_needs_none() {
        for name in ["3d_view", "a.b", "潮汐", &"n".repeat(65), &"n.".repeat(28)] {
            let respelled = alias(name).unwrap();
            assert_eq!(alias(&respelled), None, "{respelled}");
        }
    }
}
