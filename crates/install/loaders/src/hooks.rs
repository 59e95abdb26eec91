//! The hooks loader: joins each file of handlers with the folders that they run with.

use plugwright_manifest::HookFile;
use plugwright_outcome::PluginHookSource;

use crate::PluginLoader;

pub(crate) fn load(loader: &PluginLoader<'_>, files: Vec<HookFile>) -> Vec<PluginHookSource> {
    let load_file = |file: HookFile| {
        let mut source = PluginHookSource::default();
        source.plugin = loader.id.to_string();
        source.plugin_root.clone_from(&loader.root);
        source.data_root.clone_from(&loader.data_root);
        source.source = file.source;
        source.handlers = file.handlers;
        source
    };
    files.into_iter().map(load_file).collect()
}
