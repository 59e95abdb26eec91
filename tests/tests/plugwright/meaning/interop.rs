//! Real models from Hugging Face.

use plugwright::embeddings::Model;
use plugwright::manifest::network::{CA_FILE_VARIABLES, PROXY_VARIABLES};
use plugwright_tests::{Run, Sandbox, sandbox};

use super::support::{find_tools, write_tools};

/// Runs `model download` with this machine's way to the hub.
fn download(sandbox: &Sandbox, name: &[&str]) -> Run {
    let mut command = sandbox.command(&[&["model", "download"], name].concat());
    let hub_variables = ["HF_ENDPOINT", "HF_HUB_DOWNLOAD_TIMEOUT"];
    for name in PROXY_VARIABLES.iter().chain(CA_FILE_VARIABLES).chain(&hub_variables) {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    Run::of(&mut command)
}

#[test]
#[ignore = "downloads 90 MB from Hugging Face"]
fn the_default_model_works_by_name_and_as_a_folder_and_agrees_with_onnx_runtime() {
    let sandbox = sandbox!();
    write_tools(&sandbox);
    download(&sandbox, &[]).exits(0).says("Downloaded sentence-transformers/all-MiniLM-L6-v2");
    assert_eq!(find_tools(&sandbox, "will it rain tomorrow?").0[0], "forecast");

    let folder = sandbox.path("moved");
    let downloaded = sandbox.home().join("models/sentence-transformers--all-MiniLM-L6-v2");
    std::fs::rename(downloaded, &folder).unwrap();
    sandbox.ok(&["config", "set", "search.model", folder.to_str().unwrap()]);
    assert_eq!(find_tools(&sandbox, "add a row in Excel").0[0], "sums");

    // The first values that ONNX Runtime 1.32 gives with Xenova/all-MiniLM-L6-v2.
    let expected = [-0.01657, 0.04866, 0.08220, -0.00309, 0.08210, -0.07173];
    let vector =
        Model::load(&folder).unwrap().embed_query("Will it rain in Tromsø tomorrow?").unwrap();
    for (found, expected) in vector.iter().zip(expected) {
        assert!((found - expected).abs() < 1e-4, "{:?}", &vector[..6]);
    }
}

#[test]
#[ignore = "downloads 480 MB from Hugging Face"]
fn a_multilingual_model_finds_english_tools_for_a_german_query() {
    let sandbox = sandbox!();
    write_tools(&sandbox);
    download(&sandbox, &["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]).exits(0);
    assert_eq!(find_tools(&sandbox, "Wie wird das Wetter morgen?").0[0], "forecast");
}

#[test]
#[ignore = "needs Hugging Face"]
fn models_of_other_kinds_are_refused_before_their_weights() {
    let sandbox = sandbox!();
    for (name, cause) in [
        ("sentence-transformers/all-mpnet-base-v2", "mpnet"),
        ("google-bert/bert-base-uncased", "not trained to compare sentences"),
    ] {
        let run = download(&sandbox, &[name]).exits(1).says(cause);
        assert!(!run.mentions("Fetching model.safetensors"));
    }
}
