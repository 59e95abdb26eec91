//! Whether each loaded plugin has the plugins that it depends on.

use std::collections::HashMap;

use plugwright_manifest::{Diagnostic, Hint, Remedy, Version};
use plugwright_marketplace::Requirement;
use plugwright_outcome::LoadedPlugin;

use crate::{LINK_MARKETPLACE, PluginsConfig, codes};

/// The dependencies of a loaded plugin. An invalid one was refused at install.
pub(crate) fn requirements_of(plugin: &LoadedPlugin) -> Vec<Requirement> {
    let declared = plugin.id.as_ref().zip(plugin.manifest.as_deref());
    declared.and_then(|(id, own)| Requirement::of_manifest(id, own).ok()).unwrap_or_default()
}

/// An unmet dependency is an error for a service. Other plugins get a warning, as not every host that they
/// are written for knows of dependencies.
pub(crate) fn check_dependencies(plugins: &mut [LoadedPlugin]) {
    let dependents = plugins.iter().enumerate().filter(|(_, plugin)| plugin.is_active());
    let dependents = dependents.map(|(position, plugin)| (position, requirements_of(plugin)));
    let dependents: Vec<_> = dependents.filter(|(_, needs)| !needs.is_empty()).collect();
    if dependents.is_empty() {
        return;
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (position, id) in
        plugins.iter().enumerate().filter_map(|(at, item)| Some((at, item.id.as_ref()?)))
    {
        by_name.entry(id.plugin().to_owned()).or_default().push(position);
    }
    let unmet = |plugins: &[LoadedPlugin], needed: &Requirement| {
        let namesakes = by_name.get(needed.plugin.plugin()).into_iter().flatten();
        // An author's folder has no marketplace to name, and may stand in for a published plugin.
        let providers = namesakes.map(|position| &plugins[*position]).filter(|plugin| {
            let marketplaces =
                [plugin.id.as_ref(), Some(&needed.plugin)].map(|id| Some(id?.marketplace()));
            marketplaces[0] == marketplaces[1] || marketplaces.contains(&Some(LINK_MARKETPLACE))
        });
        let faults: Option<Vec<_>> = providers.map(|plugin| fault(needed, Some(plugin))).collect();
        faults?.into_iter().next().or_else(|| fault(needed, None))
    };
    // A service that fails takes with it those that need it.
    loop {
        let mut has_changed = false;
        for (position, needs) in &dependents {
            if plugins[*position].service.is_some() && plugins[*position].error.is_none() {
                let fault = needs.iter().find_map(|needed| unmet(plugins, needed));
                has_changed |= fault.is_some();
                plugins[*position].error = fault.map(|(message, hint)| {
                    Diagnostic::new(codes::DEPENDENCY_UNMET, message).with_hint(hint)
                });
            }
        }
        if !has_changed {
            break;
        }
    }
    for (position, needs) in &dependents {
        if plugins[*position].service.is_none() {
            let faults: Vec<_> = needs.iter().filter_map(|needed| unmet(plugins, needed)).collect();
            plugins[*position].diagnostics.extend(faults.into_iter().map(warning));
        }
    }
}

/// Installing leaves a dependency off if the user has turned it off.
pub(crate) fn disabled_dependencies(
    plugin: &LoadedPlugin,
    config: &PluginsConfig,
) -> Vec<Diagnostic> {
    let is_off = |needed: &Requirement| {
        let settings = config.plugins.get(needed.plugin.as_str());
        settings.is_some_and(|settings| settings.enabled == Some(false))
    };
    requirements_of(plugin)
        .iter()
        .filter(|needed| is_off(needed))
        .map(switched_off)
        .map(warning)
        .collect()
}

fn warning((message, hint): (String, Hint)) -> Diagnostic {
    Diagnostic::new(codes::DEPENDENCY_MISSING, message).with_hint(hint)
}

fn switched_off(needed: &Requirement) -> (String, Hint) {
    let hint = Remedy::Enable { plugin: needed.plugin.to_string() }.run();
    (format!("it needs `{needed}`, which is disabled"), hint)
}

/// The message and hint, if `provider` does not meet the need.
fn fault(needed: &Requirement, provider: Option<&LoadedPlugin>) -> Option<(String, Hint)> {
    let id = &needed.plugin;
    let name = if id.marketplace() == LINK_MARKETPLACE { id.plugin() } else { id.as_str() };
    let install = match &needed.range {
        Some(range) => {
            Remedy::InstallMatching { plugin: name.to_owned(), range: range.to_string() }
        }
        None => Remedy::Install { plugin: name.to_owned() },
    };
    let (state, hint) = match provider {
        Some(plugin) if !plugin.enabled => return Some(switched_off(needed)),
        Some(plugin) if plugin.error.is_some() => (
            "cannot be loaded".to_owned(),
            Remedy::Explain { name: name.to_owned() }.worded("{} says why"),
        ),
        Some(plugin) => match version_of(plugin.version.as_deref()) {
            version if needed.accepts(&version) => return None,
            version => (format!("is at {version}"), install.run()),
        },
        None => ("is not installed".to_owned(), install.run()),
    };
    Some((format!("it needs `{needed}`, which {state}"), hint))
}

/// The version that dependencies are checked against.
pub(crate) fn version_of(declared: Option<&str>) -> Version {
    let declared = declared.and_then(|text| text.parse().ok());
    declared.unwrap_or_else(|| "local".parse().expect("it is a valid version"))
}
