//! The names that a capability's parameters may have.
//!
//! JSON Schema accepts any member that a schema does not mention, so a misspelt optional parameter
//! would be ignored in silence. Here a schema that has `properties` admits only the names that it
//! mentions, unless `additionalProperties` says otherwise.

use std::collections::{BTreeSet, HashSet};

use jsonschema::Validator;
use plugwright_manifest::text;
use serde_json::{Value, json};

const MAX_NAMES_SHOWN: usize = 5;
const MAX_NAME_CHARS: usize = 64;

pub(crate) struct ParameterNames {
    names: BTreeSet<String>,
    /// Each accepts the names that a key of `patternProperties` matches.
    patterns: Vec<Validator>,
}

impl ParameterNames {
    /// `None` if the schema admits any name. Its parts, as under `allOf` or `$ref`, count too.
    pub(crate) fn of(root: &Value) -> Option<Self> {
        let mut admitted = Self { names: BTreeSet::new(), patterns: Vec::new() };
        let mut has_properties = false;
        let mut followed = HashSet::new();
        let mut waiting = vec![root];
        while let Some(schema) = waiting.pop() {
            if schema.get("additionalProperties").is_some_and(|others| *others != false) {
                return None;
            }
            let members = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
            let items = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
            has_properties |= schema["properties"].is_object();
            admitted.names.extend(members("properties").map(|(name, _)| name.clone()));
            admitted.names.extend(items("required").filter_map(Value::as_str).map(str::to_owned));
            for (pattern, _) in members("patternProperties") {
                admitted
                    .patterns
                    .push(jsonschema::draft7::new(&json!({ "pattern": pattern })).ok()?);
            }
            waiting.extend(["allOf", "anyOf", "oneOf"].into_iter().flat_map(items));
            waiting.extend(["if", "then", "else"].into_iter().filter_map(|key| schema.get(key)));
            waiting.extend(members("dependencies").map(|(_, dependent)| dependent));
            if let Some(reference) = schema["$ref"].as_str()
                && followed.insert(reference)
            {
                // What a reference by `$id` admits is unknown here, so nothing is refused.
                waiting.push(root.pointer(reference.strip_prefix('#')?)?);
            }
        }
        if has_properties { Some(admitted) } else { None }
    }

    /// A complaint about each of the first parameters whose names are not admitted.
    pub(crate) fn violations(&self, parameters: &Value) -> Vec<String> {
        let given = parameters.as_object().into_iter().flatten().map(|(name, _)| name);
        let complain = |name: &String| {
            let name = text::shorten(name, MAX_NAME_CHARS);
            let complaint = format!("`{}` is not a parameter", text::printable(&name));
            match text::did_you_mean(&name, self.names.iter().map(String::as_str)) {
                Some(hint) => format!("{complaint} ({hint})"),
                None => complaint,
            }
        };
        given.filter(|name| !self.admits(name)).take(MAX_NAMES_SHOWN).map(complain).collect()
    }

    fn admits(&self, name: &str) -> bool {
        self.names.contains(name)
            || self.patterns.iter().any(|pattern| pattern.is_valid(&name.into()))
    }
}
