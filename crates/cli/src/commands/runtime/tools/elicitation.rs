//! Puts a server's question to the person at the terminal.

use plugwright::registry::{
    Elicitation, ElicitationAnswer, ExtensionContext, McpElicitor, McpServer, async_trait,
};
use serde_json::{Map, Number, Value};
use tokio::sync::Mutex;

use crate::terminal::Terminal;

/// The lock keeps questions apart.
pub(super) struct TerminalElicitor(Mutex<Terminal>);

impl TerminalElicitor {
    pub(super) fn new(terminal: Terminal) -> Self {
        Self(Mutex::new(terminal))
    }
}

#[async_trait]
impl McpElicitor for TerminalElicitor {
    async fn elicit(
        &self,
        _: &ExtensionContext,
        server: &McpServer,
        elicitation: &Elicitation,
    ) -> ElicitationAnswer {
        let guard = self.0.lock().await;
        let terminal = guard.clone();
        terminal.say(format!("The server `{}` asks:", server.item.name));
        terminal.say_lines(elicitation.message.lines().map(|line| format!("  {line}")));
        if let Some(url) = &elicitation.url {
            terminal.say(format!("It wants you to visit {url}"));
        }
        if !terminal.can_ask() {
            return answer_unattended(&terminal, elicitation);
        }
        // On another thread, so that Ctrl-C is heard meanwhile.
        let elicitation = elicitation.clone();
        let asking = tokio::task::spawn_blocking(move || ask(&terminal, &elicitation));
        asking.await.ok().flatten().unwrap_or(ElicitationAnswer::Cancel)
    }
}

/// A form that comes filled in is sent as it is. Nothing is made up for the user: a field without
/// a default, a bare confirmation and a page all go unanswered.
fn answer_unattended(terminal: &Terminal, elicitation: &Elicitation) -> ElicitationAnswer {
    let has_default = |field: &Value| !field["default"].is_null();
    if !elicitation.fields.is_empty() && elicitation.fields.values().all(has_default) {
        terminal.note("there is no terminal to ask on, so the form is sent with its defaults");
        return ElicitationAnswer::Accept(Map::new());
    }
    terminal.note("there is no terminal to ask on, so the question is cancelled");
    ElicitationAnswer::Cancel
}

/// `None` if the input ends.
fn ask(terminal: &Terminal, elicitation: &Elicitation) -> Option<ElicitationAnswer> {
    let question = if elicitation.url.is_some() {
        "Have you visited it?"
    } else if elicitation.fields.is_empty() {
        "Agree?"
    } else {
        "Answer it?"
    };
    if !terminal.confirm(question) {
        return Some(ElicitationAnswer::Decline);
    }
    let mut values = Map::new();
    for (name, field) in &elicitation.fields {
        let is_needed = elicitation.required.contains(name) && field["default"].is_null();
        loop {
            let typed = terminal.prompt(label(name, field))?;
            if typed.is_empty() && !is_needed {
                break;
            }
            match parse_value(&typed, field) {
                Ok(value) => {
                    values.insert(name.clone(), value);
                    break;
                }
                Err(wanted) => terminal.say(format!("  Enter {wanted}.")),
            }
        }
    }
    Some(ElicitationAnswer::Accept(values))
}

fn label(name: &str, field: &Value) -> String {
    let mut label = field["title"].as_str().unwrap_or(name).to_owned();
    if let Some(description) = field["description"].as_str() {
        label += &format!(", {description}");
    }
    let choices = choices(field.get("items").unwrap_or(field));
    if !choices.is_empty() {
        label += &format!(" ({})", choices.join(", "));
    }
    if !field["default"].is_null() {
        label += &format!(" [{}]", field["default"]);
    }
    label + ":"
}

fn choices(schema: &Value) -> Vec<&str> {
    let listed =
        ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

/// The error says what to enter instead.
fn parse_value(typed: &str, field: &Value) -> Result<Value, String> {
    match field["type"].as_str() {
        _ if typed.is_empty() => Err("a value".to_owned()),
        Some("boolean") => match typed.to_lowercase().as_str() {
            "y" | "yes" | "true" => Ok(true.into()),
            "n" | "no" | "false" => Ok(false.into()),
            _ => Err("yes or no".to_owned()),
        },
        Some(kind @ ("number" | "integer")) => {
            let number: Number = typed.parse().map_err(|_| "a number")?;
            if kind == "integer" && typed.contains(['.', 'e', 'E']) {
                return Err("a whole number".to_owned());
            }
            check_range(
                number.as_f64().unwrap_or(f64::MAX),
                &field["minimum"],
                &field["maximum"],
                "",
            )?;
            Ok(number.into())
        }
        Some("array") => {
            let items: Vec<_> = typed
                .split(',')
                .map(|item| parse_value(item.trim(), &field["items"]))
                .collect::<Result<_, _>>()?;
            check_range(items.len() as f64, &field["minItems"], &field["maxItems"], " choices")?;
            Ok(items.into())
        }
        _ => {
            let choices = choices(field);
            if !choices.is_empty() && !choices.contains(&typed) {
                return Err(format!("one of {}", choices.join(", ")));
            }
            check_range(
                typed.chars().count() as f64,
                &field["minLength"],
                &field["maxLength"],
                " characters",
            )?;
            Ok(typed.into())
        }
    }
}

fn check_range(size: f64, minimum: &Value, maximum: &Value, unit: &str) -> Result<(), String> {
    if minimum.as_f64().is_some_and(|minimum| size < minimum) {
        return Err(format!("at least {minimum}{unit}"));
    }
    if maximum.as_f64().is_some_and(|maximum| size > maximum) {
        return Err(format!("at most {maximum}{unit}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn typed_text_becomes_a_value_of_its_field() {
        let tides = json!({ "type": "array", "items": { "anyOf": [{ "const": "ebb" }, { "const": "flood" }] } });
        for (typed, field, expected) in [
            ("Yes", json!({ "type": "boolean" }), Ok(json!(true))),
            ("7", json!({ "type": "integer", "maximum": 9 }), Ok(json!(7))),
            ("7", json!({ "type": "string" }), Ok(json!("7"))),
            ("ebb, flood", tides.clone(), Ok(json!(["ebb", "flood"]))),
            ("slack", tides, Err("one of ebb, flood")),
            ("7.5", json!({ "type": "integer" }), Err("a whole number")),
            ("10", json!({ "type": "number", "maximum": 9 }), Err("at most 9")),
            ("", json!({ "type": "string" }), Err("a value")),
        ] {
            assert_eq!(
                super::parse_value(typed, &field),
                expected.map_err(str::to_owned),
                "{typed}"
            );
        }
    }
}
