//! The apps loader.

use plugwright_manifest::AppDeclaration;

/// No setting applies here, and apps that share a connector are all kept: the outcome's
/// `effective_apps` takes the first of each, across plugins.
pub(crate) fn load(apps: Vec<AppDeclaration>) -> Vec<AppDeclaration> {
    apps
}
