//! What a caller asks for.

use plugwright_manifest::{Diagnostic, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::result::{CallError, Trace};
use crate::{ServiceCallResult, ServiceCallStatus, codes};

/// One call of one capability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServiceCall {
    /// The capability.
    pub capability_id: String,
    /// Its input. `null` stands for `{}`.
    #[serde(default)]
    pub parameters: Value,
    /// The version, or range of versions, that the installed plugin must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether a lower major version will do.
    #[serde(default)]
    pub allow_downgrade: bool,
}

impl ServiceCall {
    /// A request that any version may answer.
    pub fn new(capability_id: impl Into<String>, parameters: Value) -> Self {
        Self {
            capability_id: capability_id.into(),
            parameters,
            version: None,
            allow_downgrade: false,
        }
    }
}

/// Several requests. A malformed request ends in `INVALID_INPUT`, and the others still run.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ServicePlan {
    required_capabilities: Vec<Value>,
}

impl ServicePlan {
    /// Reads a file `{ "required_capabilities": [ … ] }`. Other keys are ignored.
    pub fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let invalid = |cause: String| {
            Diagnostic::new(codes::PLAN_INVALID, format!("the plan {cause}"))
                .with_hint(r#"write it as `{"required_capabilities": [{"capability_id": "…", "parameters": {}}]}`"#)
        };
        let mut plan: Value =
            serde_json::from_str(&text::repair_surrogates(&text::decode(bytes).0))
                .map_err(|error| invalid(format!("is not JSON: {error}")))?;
        match plan.get_mut("required_capabilities").map(Value::take) {
            Some(Value::Array(required_capabilities)) => Ok(Self { required_capabilities }),
            _ => Err(invalid("has no list `required_capabilities`".to_owned())),
        }
    }

    /// Gives its requests to `call` one after the other, whatever becomes of each.
    pub async fn run(
        &self,
        mut call: impl AsyncFnMut(ServiceCall) -> ServiceCallResult,
    ) -> Vec<ServiceCallResult> {
        const FORM: &str = "a request needs a text `capability_id`, and may have a text `version` and a flag `allow_downgrade`";
        let mut results = Vec::new();
        for entry in &self.required_capabilities {
            results.push(match ServiceCall::deserialize(entry) {
                Ok(request) => call(request).await,
                Err(_) => {
                    let id = entry["capability_id"].as_str().unwrap_or_default();
                    Trace::begin().end(
                        id.to_owned(),
                        Err(CallError::new(ServiceCallStatus::InvalidInput, FORM)),
                    )
                }
            });
        }
        results
    }
}
