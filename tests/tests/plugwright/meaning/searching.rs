//! Tools, skills and catalogs, searched with a model in a folder.

use std::fs::{self, File};
use std::path::PathBuf;

use plugwright::registry::{Tool, ToolOutput};
use plugwright::search::{Document, Wait};
use plugwright::{Host, SearchModel};
use plugwright_tests::{Run, Sandbox, eventually, sandbox, skill};
use serde_json::{Value, json};

use super::support::{each, find_tools, model_files, use_model, write_tools};

fn with_model() -> Sandbox {
    let sandbox = sandbox!();
    write_tools(&sandbox);
    use_model(&sandbox, &model_files());
    sandbox
}

fn cache_folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join("state/cache/vectors-1")
}

fn cache_file(sandbox: &Sandbox) -> PathBuf {
    let [name] = &sandbox.names_in(cache_folder(sandbox))[..] else { panic!("no single cache") };
    cache_folder(sandbox).join(name)
}

#[test]
fn the_first_search_finds_a_tool_by_a_synonym() {
    let sandbox = sandbox!();
    write_tools(&sandbox);
    assert_eq!(find_tools(&sandbox, "umbrella"), (vec![], String::new()));
    use_model(&sandbox, &model_files());
    assert_eq!(find_tools(&sandbox, "umbrella"), (vec!["forecast".to_owned()], String::new()));
    assert_eq!(find_tools(&sandbox, &"ledger ".repeat(5000)).0, ["sums"]);
    assert_eq!(find_tools(&sandbox, "zebra").0, [""; 0]);
    assert_eq!(sandbox.ok(&["doctor", "--json"]).json()["findings"], json!([]));
}

#[test]
fn catalogs_and_skills_are_searched_by_meaning_after_exact_and_partial_names() {
    let sandbox = with_model();
    sandbox.install("office", &[("skills/sums/SKILL.md", &skill("Edits a spreadsheet."))]);
    sandbox.publish("myledgerbook", "1.0.0", &[]);
    sandbox.publish("ledger", "1.0.0", &[]);
    sandbox.publish("other", "1.0.0", &[]);
    let found = sandbox.ok(&["search", "--json", "ledger"]).json();
    assert_eq!(each(&found["plugins"], "id"), ["ledger@m", "myledgerbook@m", "office@m"]);

    sandbox.ok(&["config", "set", "skills.always_search", "true"]);
    let input = r#"{"query": "ledger"}"#;
    sandbox.ok(&["tools", "call", "skill_search", "--input", input]).says("office:sums");
}

#[test]
fn vectors_are_cached_by_content_and_a_damaged_cache_is_mended() {
    let sandbox = with_model();
    find_tools(&sandbox, "umbrella");
    let file = cache_file(&sandbox);
    let whole = fs::read(&file).unwrap();
    find_tools(&sandbox, "ledger");
    assert_eq!(fs::read(&file).unwrap(), whole);

    sandbox.write("tools.json", sandbox.read("tools.json").replace("Sends mail", "Fills a ledger"));
    assert_eq!(find_tools(&sandbox, "correspondence").0, [""; 0]);
    assert_eq!(fs::read(&file).unwrap().len(), whole.len() / 3 * 4);

    // The second vector is damaged, and the third is cut short.
    write_tools(&sandbox);
    let mut damaged = whole[..whole.len() - 9].to_vec();
    damaged[whole.len() / 3 + 19] ^= 0x80;
    fs::write(&file, damaged).unwrap();
    assert_eq!(find_tools(&sandbox, "umbrella").0, ["forecast"]);
    let mended = fs::read(&file).unwrap();
    assert_eq!(find_tools(&sandbox, "ledger").0, ["sums"]);
    assert_eq!(fs::read(&file).unwrap(), mended);
}

#[test]
fn a_model_that_cannot_be_used_is_explained_once_and_words_still_work() {
    let replace = |file: &'static str, from: &str, to: &str| {
        let text = String::from_utf8(model_files()[file].clone()).unwrap();
        (file, Some(text.replace(from, to).into_bytes()))
    };
    let weights = model_files()["model.safetensors"].clone();
    for ((file, content), cause) in [
        (replace("config.json", "bert", "mpnet"), "mpnet"),
        (replace("config.json", r#""hidden_size":32"#, r#""hidden_size":64"#), "shape"),
        (replace("config.json", r#"heads":2"#, r#"heads":0"#), "sizes"),
        (replace("modules.json", "Pooling", "Dense"), "`Dense`"),
        (replace("1_Pooling/config.json", "mean", "max"), "max_tokens"),
        (("tokenizer.json", Some(b"{".to_vec())), "tokenizer.json"),
        (("model.safetensors", None), "model.safetensors"),
        (("model.safetensors", Some(b"version https://git-lfs".to_vec())), "Git LFS"),
        (("model.safetensors", Some(weights[..weights.len() - 1].to_vec())), "cut short"),
    ] {
        let sandbox = sandbox!();
        write_tools(&sandbox);
        let mut files = model_files();
        files.remove(file);
        files.extend(content.map(|content| (file, content)));
        use_model(&sandbox, &files);
        sandbox.write("queries", "weather\nmail\n");
        let mut search = sandbox.command(&["tools", "search", "--from", "tools.json", "-"]);
        let run = Run::of(search.stdin(File::open(sandbox.path("queries")).unwrap()));
        let run = run.exits(0).says("forecast").says("send").says(cause);
        assert_eq!(run.stderr.matches("search goes by words").count(), 1, "{run:?}");
        sandbox.run(&["model", "status"]).exits(1).says(cause);
        sandbox.ok(&["doctor"]).says("search goes by words").says(cause);
    }
}

#[test]
fn three_files_are_enough_and_may_have_a_byte_order_mark() {
    let sandbox = sandbox!();
    let mut files = model_files();
    files.retain(|name, _| ["config.json", "tokenizer.json", "model.safetensors"].contains(name));
    for (_, content) in files.iter_mut().filter(|(name, _)| name.ends_with(".json")) {
        content.splice(..0, "\u{feff}".bytes());
    }
    use_model(&sandbox, &files);
    sandbox.ok(&["model", "status"]).says("by words and meaning");
}

#[test]
fn a_project_can_neither_name_a_model_nor_stand_in_for_one() {
    let sandbox = sandbox!();
    write_tools(&sandbox);
    for (name, content) in model_files() {
        sandbox.write(format!("owner/name/{name}"), content);
    }
    sandbox
        .write("plugwright.toml", format!("[search]\nmodel = {:?}\n", sandbox.path("owner/name")));
    assert_eq!(find_tools(&sandbox, "umbrella").0, [""; 0]);
    sandbox.run(&["sync"]).exits(1).says("search");
    fs::remove_file(sandbox.path("plugwright.toml")).unwrap();

    sandbox.ok(&["config", "set", "search.model", "owner/name"]);
    let (found, said) = find_tools(&sandbox, "umbrella");
    assert!(found.is_empty() && said.contains("plugwright model download"), "{said}");
}

#[test]
fn a_step_makes_no_vectors_and_uses_those_that_are_cached() {
    let sandbox = with_model();
    sandbox.install("sky", &[("skills/ahead/SKILL.md", &skill(&"Tells the weather. ".repeat(50)))]);
    let filler = skill(&"Does something else entirely. ".repeat(30));
    for number in 0..60 {
        sandbox.write(sandbox.home().join(format!("skills/filler-{number}/SKILL.md")), &filler);
    }
    let is_suggested = || {
        let step =
            sandbox.ok(&["turn", "--json", "--context-window", "10000", "an umbrella?"]).json();
        let texts = each(&step["fragments"], "text");
        texts.iter().any(|text| text.contains("may fit") && text.contains("sky:ahead"))
    };
    assert!(!is_suggested() && !cache_folder(&sandbox).exists());
    sandbox.ok(&["model", "index"]).says("Indexed 61 skills");
    assert!(is_suggested());
}

#[test]
fn a_prompt_hook_has_its_vectors_made_by_another_process() {
    let sandbox = with_model();
    let skills = json!([{ "name": "ahead", "description": "Tells the weather." }]);
    sandbox.write("skills.json", json!({ "usage": "Load it.", "skills": skills }).to_string());
    let event = json!({ "session_id": "s", "prompt": "an umbrella?" });
    sandbox.write("event.json", event.to_string());
    let is_suggested = || {
        let mut hook =
            sandbox.command(&["hooks", "run", "UserPromptSubmit", "--host", "claude", "--suggest"]);
        hook.arg(sandbox.path("skills.json"))
            .stdin(File::open(sandbox.path("event.json")).unwrap());
        Run::of(&mut hook).exits(0).mentions("ahead")
    };
    assert!(!is_suggested());
    eventually("the hook suggests by meaning", is_suggested);
}

fn host_with_forecast(sandbox: &Sandbox) -> Host {
    let tool = Tool::new("forecast", "Tells the weather.", json!({}), |_, _: Value| async {
        Ok(ToolOutput::text("Rain"))
    });
    let builder = Host::builder(sandbox.home()).extend(|registry| {
        registry.add_tools(std::sync::Arc::<[Tool]>::from([tool]));
    });
    builder.build().unwrap()
}

#[tokio::test]
async fn a_host_makes_vectors_in_the_background_before_any_search() {
    let sandbox = with_model();
    let host = host_with_forecast(&sandbox);
    assert!(!cache_folder(&sandbox).exists());
    let router = host.router().await;
    eventually("the vectors are cached", || cache_folder(&sandbox).exists());
    eventually("the tool is found by meaning", || router.search("umbrella", 8).len() == 1);
}

#[cfg(unix)]
#[tokio::test]
async fn no_step_or_search_of_a_host_waits_for_the_model() {
    let sandbox = with_model();
    // Opening a pipe blocks until it has a writer, so this model never finishes loading.
    let weights = sandbox.path("model/model.safetensors");
    fs::remove_file(&weights).unwrap();
    Run::of(std::process::Command::new("mkfifo").arg(&weights)).exits(0);
    let host = host_with_forecast(&sandbox);
    let router = host.router().await;
    assert_eq!((router.search("weather", 8).len(), router.search("umbrella", 8).len()), (1, 0));
    host.shut_down().await;
}

#[tokio::test]
async fn a_host_says_once_why_it_searches_by_words() {
    let sandbox = sandbox!();
    sandbox.ok(&["config", "set", "search.model", "owner/name"]);
    let host = host_with_forecast(&sandbox);
    let mut told = 0;
    for _ in 0..2 {
        let thread = host.start_thread().await;
        assert_eq!(thread.router().await.search("weather", 8).len(), 1);
        thread.end().await;
        let diagnostics = thread.take_diagnostics();
        told += diagnostics.iter().filter(|one| one.code() == "search-model-unavailable").count();
    }
    assert_eq!(told, 1);
}

#[tokio::test]
async fn a_host_that_offers_skill_search_makes_the_skills_vectors_before_it_is_called() {
    let sandbox = with_model();
    sandbox.write(sandbox.home().join("skills/ahead/SKILL.md"), skill("Tells the weather."));
    sandbox.ok(&["config", "set", "skills.always_search", "true"]);
    let host = Host::open(sandbox.home()).unwrap();
    host.router().await;
    // This reads the cache, and makes nothing itself.
    let manager = sandbox.manager();
    let passages = [Document::new("ahead").with_description("Tells the weather.").passage()];
    eventually("the skill's vector is cached", || {
        let model = SearchModel::configured(&manager, &manager.config().unwrap(), Wait::ForModel);
        model.embedder().unwrap().similarities("umbrella", &passages).is_some()
    });
}
