//! The catalogs of Codex, Claude Code and Cursor, and the sources that users type.

use plugwright_marketplace::*;
use serde_json::{Value, json};

use crate::support::*;

const CLAUDE: &str = ".claude-plugin/marketplace.json";

fn with_source(source: Value) -> Catalog {
    let plugins = json!([{"name": "p", "source": source}, {"name": "good", "source": "./good"}]);
    Scratch::new().catalog(
        CLAUDE,
        json!({"name": "m", "metadata": {"pluginRoot": "./plugins"}, "plugins": plugins}),
    )
}

#[test]
fn the_first_place_that_exists_is_the_catalog() {
    let scratch = Scratch::new();
    assert_eq!(Catalog::read(&scratch.path("")).unwrap_err().code(), "catalog-missing");
    for place in [
        "marketplace.json",
        ".cursor-plugin/marketplace.json",
        ".claude-plugin/Marketplace.json",
        ".agents/plugins/api_marketplace.json",
        ".agents/plugins/marketplace.json",
    ] {
        let catalog = scratch
            .catalog(place, json!({"name": place, "plugins": [{"name": "p", "source": "./p"}]}));
        assert_eq!(
            (catalog.name(), catalog.entries().len(), catalog.diagnostics()),
            (Some(place), 1, &[][..])
        );
    }
}

#[test]
fn a_file_is_read_as_people_save_it_and_a_broken_one_names_its_line() {
    let scratch = Scratch::new();
    let text = "\u{feff}{\r\n\"Plugins\": [{\"name\": \"p\", \"source\": \"./p\"}]}\r\n";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        scratch.write(CLAUDE, bytes);
        assert!(Catalog::read(&scratch.path("")).unwrap().entry("p").is_some());
    }
    for (text, code) in
        [("{\n\"plugins\": [,]}", "json-invalid"), ("{\n\"plugins\": {}}", "catalog-invalid")]
    {
        scratch.write(CLAUDE, text);
        let error = Catalog::read(&scratch.path("")).unwrap_err();
        assert_eq!((error.code(), error.line()), (code, Some(2)));
    }
}

#[test]
fn every_kind_of_source_is_read_and_can_be_stored() {
    let sha = "a".repeat(40);
    for (written, shown) in [
        (json!("./"), "./".to_owned()),
        (json!("tide"), "./plugins/tide".to_owned()),
        (json!({"source": "local", "path": "./tide"}), "./tide".to_owned()),
        (
            json!({"source": "github", "repo": "o/r", "ref": "v1", "sha": sha}),
            format!("https://github.com/o/r.git#{sha}"),
        ),
        (
            json!({"source": "git-subdir", "url": "git@git.example:r", "path": "a/b"}),
            "git@git.example:r (a/b)".to_owned(),
        ),
        (
            json!({"source": "url", "url": "ssh://git@git.example/r", "ref": "v1"}),
            "ssh://git@git.example/r#v1".to_owned(),
        ),
        (
            json!({"source": "npm", "package": "@a/b", "version": "^1", "registry": "https://npm.example"}),
            "npm:@a/b@^1".to_owned(),
        ),
        (
            json!({"source": "archive", "url": "https://files.example/a.zip", "sha256": "AB".repeat(32)}),
            "https://files.example/a.zip".to_owned(),
        ),
        (json!({"source": "command", "command": "true"}), "command (unsupported)".to_owned()),
    ] {
        let catalog = with_source(written);
        let source = &catalog.entry("p").unwrap().source;
        assert_eq!((source.to_string(), &stored(source)), (shown, source));
    }
}

#[test]
fn a_bad_source_costs_only_its_entry() {
    for written in [
        json!("../p"),
        json!(null),
        json!({"source": "gihub", "repo": "o/r"}),
        json!({"source": "github", "repo": "o/r", "sha": "abc123"}),
        json!({"source": "url", "url": "--upload-pack=x"}),
        json!({"source": "url", "url": "o/r", "ref": "-x"}),
        json!({"source": "git-subdir", "url": "o/r"}),
        json!({"source": "npm", "package": "../x"}),
        json!({"source": "npm", "package": "x", "version": "file:../x"}),
        json!({"source": "archive", "url": "http://files.example/a.zip"}),
        json!({"source": "archive", "url": "./a.zip", "sha256": "abc"}),
    ] {
        let catalog = with_source(written.clone());
        assert_eq!(catalog.entries().len(), 1, "{written}");
        assert!(catalog.skipped("p").is_some_and(|why| why.line().is_some()), "{written}");
    }
}

#[test]
fn a_command_source_is_named_as_unsupported() {
    let error =
        Scratch::new().fetch(&source(json!({"source": "command", "command": "true"}))).unwrap_err();
    assert_eq!(error.to_string(), "`command` sources are not supported");
}

#[cfg(unix)]
#[test]
fn a_source_cannot_be_a_link_out_of_the_marketplace() {
    let (scratch, outside) = (Scratch::new(), Scratch::new());
    outside.write("a.zip", zip(&["a"]));
    std::os::unix::fs::symlink(outside.path(""), scratch.path("p")).unwrap();
    for written in [json!("./p"), json!({"source": "archive", "url": "./p/a.zip"})] {
        assert!(
            scratch.fetch(&source(written)).unwrap_err().to_string().contains("a link leads out")
        );
    }
}

#[test]
fn policies_renames_and_duplicates_are_read() {
    let catalog = Scratch::new().catalog(
        ".agents/plugins/marketplace.json",
        json!({"name": "m", "renames": {"old": "p", "gone": null}, "allowCrossMarketplaceDependenciesOn": ["base"], "plugins": [
            {"name": "p", "source": "./first", "policy": {"installation": "NOT_AVAILABLE", "products": ["CODEX"]}},
            {"name": "P", "source": "./second"},
            {"name": "q", "source": "./q", "policy": {"installation": "SOON"}},
        ]}),
    );
    let [entry] = catalog.entries() else { panic!("{:?}", catalog.entries()) };
    assert_eq!(
        (entry.source.to_string().as_str(), entry.installation),
        ("./first", InstallPolicy::NotAvailable)
    );
    assert_eq!(
        [None, Some("codex"), Some("atlas")].map(|product| entry.is_for_product(product)),
        [true, true, false]
    );
    assert_eq!(
        ["old", "gone", "p"].map(|name| catalog.renamed(name)),
        [Some(Some("p")), Some(None), None]
    );
    assert_eq!(["base", "other"].map(|name| catalog.allows_dependencies_on(name)), [true, false]);
    assert!(catalog.entry("P").is_none() && catalog.diagnostics().len() == 2);
}

#[test]
fn typed_sources_are_told_apart() {
    let scratch = Scratch::new();
    scratch.write("my.services/marketplace.json", "[]");
    scratch.write(&format!("team/{CLAUDE}"), "{}");
    let describe = |typed: &str| match MarketplaceSource::parse(typed, &scratch.path("")) {
        Ok(source) => format!(
            "{} {}",
            format!("{source:?}").split('(').next().unwrap(),
            source.default_name().unwrap()
        ),
        Err(error) => error.to_string(),
    };
    for (typed, expected) in [
        ("my.services/marketplace.json", "Folder my-services"),
        ("./team/.claude-plugin/marketplace.json", "Folder team"),
        ("owner/repo@v1", "Git repo"),
        ("git@git.example:tools.git", "Git tools"),
        ("https://git.example/o/r#main", "Git r"),
        ("https://git.example/o/r.json.git", "Git r-json"),
        ("https://plugins.example/marketplace.JSON", "Web plugins-example"),
        ("https://plugins.example/team/raw?ref=main", "Web team"),
        (
            "http://plugins.example/m.json",
            "`http://plugins.example/m.json` is neither HTTPS nor HTTP on loopback",
        ),
    ] {
        assert_eq!(describe(typed), expected, "{typed}");
    }
    assert!(describe("./absent").ends_with("does not exist"));
    let alias = MarketplaceSource::parse("github:o/r.git", &scratch.path("")).unwrap();
    assert_eq!(alias.to_string(), "github:o/r.git");
}

#[test]
fn a_marketplace_offers_the_entries_of_all_its_catalogs() {
    let scratch = Scratch::new();
    let entry = |name: &str, folder: &str| json!({"name": name, "source": folder});
    let copilot = ".github/plugin/marketplace.json";
    let plugins =
        [entry("A", "other"), entry("withdrawn", "w"), entry("b", "b"), json!({"name": "c"})];
    scratch.catalog(copilot, json!({"name": "second", "plugins": plugins}));
    assert_eq!(Catalog::read_file(&scratch.path(copilot)).unwrap().root(), scratch.path(""));
    let first =
        json!({"name": "m", "renames": {"withdrawn": null}, "plugins": [entry("a", "./a")]});
    scratch.catalog(CLAUDE, first);
    std::fs::write(scratch.path("marketplace.json"), "{").unwrap();

    let catalog = Catalog::read(&scratch.path("")).unwrap();
    assert_eq!(catalog.name(), Some("m"));
    assert_eq!(Vec::from_iter(catalog.entries().iter().map(|entry| &entry.name)), ["a", "b"]);
    let codes = Vec::from_iter(catalog.diagnostics().iter().map(|found| found.code()));
    assert_eq!(codes, ["catalog-skipped", "entry-skipped"]);
}

#[test]
fn a_second_catalog_from_the_network_cannot_name_this_machine_either() {
    let scratch = Scratch::new();
    scratch.catalog(CLAUDE, json!({"name": "m", "plugins": []}));
    let local = json!({"name": "p", "source": {"source": "url", "url": "file:///srv/p"}});
    scratch.catalog(".plugin/marketplace.json", json!({"name": "m", "plugins": [local]}));
    let remote = MarketplaceSource::Git(
        GitSource::new("https://example.com/m.git", GitRevision::Default).unwrap(),
    );
    assert_eq!(Catalog::read(&scratch.path("")).unwrap().entries().len(), 1);
    let copy = Catalog::read_copy(&scratch.path(""), &remote).unwrap();
    assert!(copy.entries().is_empty() && copy.skipped("p").is_some());
}
