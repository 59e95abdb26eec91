//! Plugin instructions and hints as a host sees them: through the registry.

use plugwright_manifest::{McpServerDeclaration, McpTransport, StdioServer};
use plugwright_registry::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn origin(id: &str) -> Origin {
    let mut origin = Origin::host(id);
    origin.name = id.split('@').next().unwrap().to_owned();
    origin
}

fn server(name: &str, origin: Origin) -> McpServerContribution {
    McpServerContribution::Server(McpServer::new(
        McpServerDeclaration::new(name, McpTransport::Stdio(StdioServer::default())),
        origin,
    ))
}

/// Each plugin is its id, and whether it has skills.
fn builder(plugins: &[(&str, bool)]) -> ExtensionRegistryBuilder {
    let mut builder = ExtensionRegistryBuilder::new();
    let plugins = plugins.iter().map(|(id, has_skills)| {
        Contribution::new(PluginSummary::new(id.to_uppercase(), None, *has_skills), origin(id))
    });
    plugwright_hints::install(builder.add_provider(plugins.collect::<Vec<_>>()));
    builder
}

fn hints(context: &ExtensionContext, input: impl Into<TurnInput>) -> Vec<String> {
    let input = input.into();
    let fragments =
        run(context.registry().all::<dyn TurnInputContributor>()[0].fragments(context, &input))
            .unwrap();
    assert!(fragments.iter().all(|fragment| (fragment.role(), fragment.kind()) == (Role::Developer, "plugins.hint")));
    fragments.iter().map(|fragment| fragment.text().to_owned()).collect()
}

fn run<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

fn reported(context: &ExtensionContext) -> Vec<String> {
    context.take_diagnostics().iter().map(|diagnostic| diagnostic.code().to_owned()).collect()
}

#[test]
fn a_hint_lists_what_is_visible_once_in_a_turn() {
    let mut builder = builder(&[("tide@dock", true), ("other@dock", true)]);
    let servers = [("gauge", "tide@dock"), ("codex_apps", "tide@dock"), ("foreign", "other@dock")];
    builder.add_mcp_servers(servers.map(|(name, id)| server(name, origin(id))).to_vec());
    builder.add_provider(vec![Contribution::new(
        UsableApp::new("Charts", "connector_1"),
        origin("tide@dock"),
    )]);
    let context = testing::context(builder);
    let expected = "<plugin_hint>\nThe user mentions the plugin `TIDE@DOCK`. Prefer its parts for this request.\n\
        - Its skills have names that start with `tide:`\n- Its MCP servers: `gauge`\n- Its apps: `Charts`\n</plugin_hint>";
    assert_eq!(hints(&context, "@tide and @tide@dock"), [expected]);
    assert!(hints(&context.next_step(), "@tide").is_empty());
}

#[test]
fn mentions_are_found_as_people_type_them() {
    let context = testing::context(builder(&[("tide@dock", true)]));
    for text in [
        "@tide",
        "Ask @Tide.",
        "(@tide@dock),",
        "用@tide查",
        "[@x](plugin://tide@dock)",
        "plugin://tide%40dock.",
        "[Tide](plugin://tide?x=1)",
    ] {
        assert_eq!(hints(&context.next_turn(), text).len(), 1, "{text}");
    }
    for text in [
        "me@tide",
        "me@tide.example",
        "@tide.example",
        "@tide/core",
        "@tides",
        "@",
        "tide",
        "https://x.example/@tide",
        "[@tide](https://x.example)",
    ] {
        assert!(hints(&context.next_turn(), text).is_empty(), "{text}");
    }
    assert!(reported(&context).is_empty());
    assert!(hints(&context, "[@tide](plugin://tide@pier)").is_empty());
    assert_eq!(reported(&context), ["plugin-mention-unknown"]);
}

#[test]
fn an_ambiguous_name_gives_the_candidates() {
    let context = testing::context(builder(&[("tide@dock", true), ("tide@pier", true)]));
    assert!(hints(&context, "@tide").is_empty());
    assert_eq!(
        context.take_diagnostics()[0].message(),
        "`@tide` fits several plugins: `tide@dock`, `tide@pier`"
    );
    let mut picked = TurnInput::from("@tide");
    picked.selections.push(Selection::Plugin("tide@pier".to_owned()));
    assert!(hints(&context, picked)[0].contains("TIDE@PIER"));
    assert!(reported(&context).is_empty());
}

#[test]
fn a_plugin_with_nothing_visible_has_no_hint() {
    let mut builder = builder(&[("tide@dock", false)]);
    builder.add_mcp_servers(vec![server("untrusted", Origin::new("tide@dock", ""))]);
    let context = testing::context(builder);
    assert!(hints(&context, "@tide").is_empty());
    assert_eq!(reported(&context), ["plugin-hint-empty"]);
}

#[test]
fn a_hint_over_4_kib_is_cut() {
    let mut builder = builder(&[("tide@dock", true)]);
    builder.add_mcp_servers(
        (0..200)
            .map(|number| server(&format!("潮汐潮汐潮汐{number}"), origin("tide@dock")))
            .collect::<Vec<_>>(),
    );
    let context = testing::context(builder);
    let hint = hints(&context, "@tide").remove(0);
    assert!(
        (4090..=4096).contains(&hint.len()) && hint.ends_with("cut short.]\n</plugin_hint>"),
        "{}",
        hint.len()
    );
    assert_eq!(reported(&context), ["plugin-hint-cut"]);
}

#[test]
fn instructions_need_a_plugin_and_a_model_that_wants_them() {
    for (plugins, wants_guidance, expected) in [(1, true, 1), (0, true, 0), (1, false, 0)] {
        let mut settings = ThreadSettings::new("t");
        settings.model.wants_guidance = wants_guidance;
        let context =
            ExtensionContext::new(builder(&[("tide@dock", true)][..plugins]).build(), settings);
        assert_eq!(
            run(context.registry().all::<dyn ContextContributor>()[0].sections(&context))
                .unwrap()
                .len(),
            expected
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_name_breaks_the_limit_or_the_markers(
        names in proptest::collection::vec("(</plugin_hint>|潮|\n|`){1,30}", 0..60),
        message in "(@|plugin://|\\[|\\]\\(|%|潮|p|\\.){0,12}",
    ) {
        let mut builder = builder(&[("tide@dock", true)]);
        builder.add_mcp_servers(names.iter().map(|name| server(name, origin("tide@dock"))).collect::<Vec<_>>());
        let hint = hints(&testing::context(builder), format!("@tide {message}")).remove(0);
        prop_assert!(hint.len() <= 4096 && hint.lines().count() <= 6);
        prop_assert_eq!(hint.matches("</plugin_hint>").count(), 1);
    }
}
