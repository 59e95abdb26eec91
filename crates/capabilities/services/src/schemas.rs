//! Compiling and applying JSON Schemas.

use jsonschema::{Draft, ValidationError, Validator};
use plugwright_manifest::{Diagnostic, ServiceCapability, ServiceContract, text};
use serde_json::Value;

use crate::codes;
use crate::parameters::ParameterNames;

const MAX_VIOLATIONS_PER_VALUE: usize = 5;
const MAX_VIOLATIONS_PER_CONTRACT: usize = 50;

/// A capability's schemas, compiled.
pub(crate) struct Schemas {
    input: Schema,
    /// `None` if any name is admitted.
    parameter_names: Option<ParameterNames>,
    pub(crate) output: Option<Schema>,
}

pub(crate) struct Schema(Validator);

impl Schemas {
    pub(crate) fn compile(capability: &ServiceCapability) -> Result<Self, Diagnostic> {
        let compile = |field: &str, schema: &str| {
            Schema::compile(schema).map_err(|cause| {
                let message =
                    format!("the `{field}` of `{}` cannot be compiled: {cause}", capability.id);
                Diagnostic::new(codes::SCHEMA_INVALID, message).in_file(ServiceContract::FILE)
            })
        };
        Ok(Self {
            input: compile("input_schema", &capability.input_schema)?,
            parameter_names: serde_json::from_str(&capability.input_schema)
                .ok()
                .and_then(|schema| ParameterNames::of(&schema)),
            output: capability
                .output_schema
                .as_ref()
                .map(|schema| compile("output_schema", schema))
                .transpose()?,
        })
    }

    /// The unknown parameters, and the first violations of the input schema.
    pub(crate) fn check_input(&self, parameters: &Value) -> Result<(), String> {
        let mut violations = Vec::new();
        if let Some(names) = &self.parameter_names {
            violations = names.violations(parameters);
        }
        violations.extend(self.input.check(parameters).err());
        if violations.is_empty() { Ok(()) } else { Err(violations.join("; ")) }
    }
}

impl Schema {
    fn compile(schema: &str) -> Result<Self, String> {
        let schema = serde_json::from_str(schema).map_err(|error| error.to_string())?;
        let compiled = jsonschema::options().with_draft(Draft::Draft7).offline().build(&schema);
        compiled.map(Self).map_err(|error| text::shorten(&error.to_string(), 400).into_owned())
    }

    /// The first violations, by their place. Values are left out, since they may be secret.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        if self.0.is_valid(value) {
            return Ok(());
        }
        let violations: Vec<_> = self
            .0
            .iter_errors(value)
            .take(MAX_VIOLATIONS_PER_VALUE)
            .map(|violation| describe(&violation))
            .collect();
        Err(violations.join("; "))
    }
}

fn describe(violation: &ValidationError<'_>) -> String {
    match violation.instance_path().as_str() {
        "" => violation.masked().to_string(),
        place => format!("at `{place}`, {}", violation.masked()),
    }
}

/// Compiles each capability's schemas, and says which of them fail, as with a bad `pattern`.
pub fn check_schemas(contract: &ServiceContract) -> Vec<Diagnostic> {
    contract
        .capabilities
        .iter()
        .filter_map(|capability| Schemas::compile(capability).err())
        .collect()
}

/// Checks the bytes of a `plugin.json` against [the published JSON Schema](ServiceContract::json_schema).
pub fn check_contract_json(bytes: &[u8]) -> Vec<Diagnostic> {
    let invalid = |message: String| {
        Diagnostic::new(codes::CONTRACT_INVALID, text::shorten(&message, 400))
            .in_file(ServiceContract::FILE)
    };
    let contract: Value = match serde_json::from_str(&text::decode(bytes).0) {
        Ok(contract) => contract,
        Err(error) => {
            return vec![
                invalid(format!("this is not JSON: {error}"))
                    .at_line(error.line().try_into().unwrap_or(0)),
            ];
        }
    };
    match Schema::compile(&ServiceContract::json_schema()) {
        Ok(schema) => schema
            .0
            .iter_errors(&contract)
            .take(MAX_VIOLATIONS_PER_CONTRACT)
            .map(|violation| invalid(describe(&violation)))
            .collect(),
        Err(cause) => vec![invalid(format!("the published schema cannot be compiled: {cause}"))],
    }
}
