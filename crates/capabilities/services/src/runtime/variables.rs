//! The variables that a local service is given.

use std::collections::BTreeMap;

use plugwright_manifest::ServiceRuntime;
use plugwright_manifest::variables::{self, DATA_NAMES, ROOT_NAMES};
use plugwright_registry::{ExtensionContext, Origin};

use crate::definition::Definition;
use crate::result::CallError;
use crate::secrets::Secrets;

/// The values of a service's `runtime.env` at this step. A run is reused until they change.
pub(crate) fn values(
    definition: &Definition,
    context: &ExtensionContext,
) -> Result<Vec<String>, CallError> {
    let env = match &definition.contract.runtime {
        ServiceRuntime::Process(process) => &process.env,
        ServiceRuntime::Container(container) => &container.env,
        _ => return Ok(Vec::new()),
    };
    env.values().map(|template| Ok(context.expand(&definition.origin, template)?)).collect()
}

/// The folder variables and `runtime.env`. `origin` has the folders as the service sees them.
pub(super) fn declared(
    env: &BTreeMap<String, String>,
    origin: &Origin,
    secrets: &Secrets,
    context: &ExtensionContext,
) -> Result<BTreeMap<String, String>, CallError> {
    let is_folder = |name: &str| ROOT_NAMES.contains(&name) || DATA_NAMES.contains(&name);
    let folders = context.folder_variables(origin).into_iter().filter(|(name, _)| is_folder(name));
    let mut all: BTreeMap<_, _> = folders.map(|(name, value)| (name.to_owned(), value)).collect();
    for (name, template) in env {
        let value = context.expand(origin, template)?;
        if value.contains('\0') {
            return Err(CallError::unavailable(format!(
                "the value of `{name}` in `runtime.env` holds a NUL character"
            )));
        }
        let mut is_secret = false;
        variables::expand(template, |used, _| {
            if !is_folder(used) {
                is_secret = true;
                secrets.add_variable(
                    &context.expand(origin, &format!("${{{used}}}")).unwrap_or_default(),
                );
            }
            None
        });
        if is_secret {
            secrets.add_variable(&value);
        }
        all.insert(name.clone(), value);
    }
    Ok(all)
}
