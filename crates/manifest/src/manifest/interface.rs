//! How a host presents a plugin: names, links and images.

use serde::{Deserialize, Serialize};

use super::resources::Resources;
use crate::syntax::{Fault, Node, Report};
use crate::{PackagePath, codes, text};

const KEYS: &[&str] = &[
    "displayName",
    "shortDescription",
    "longDescription",
    "developerName",
    "category",
    "brandColor",
    "websiteURL",
    "privacyPolicyURL",
    "termsOfServiceURL",
    "capabilities",
    "composerIcon",
    "logo",
    "logoDark",
    "screenshots",
    "defaultPrompt",
];
const MAX_PROMPTS: usize = 3;
const MAX_PROMPT_CHARACTERS: usize = 128;

/// Display metadata. All of it is optional.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface<Resource> {
    /// The name to show.
    pub display_name: Option<String>,
    /// One line about the plugin.
    pub short_description: Option<String>,
    /// A paragraph about the plugin.
    pub long_description: Option<String>,
    /// The plugin's author.
    pub developer_name: Option<String>,
    /// The marketplace category.
    pub category: Option<String>,
    /// A colour, as `#RRGGBB`.
    pub brand_color: Option<String>,
    /// Its web site.
    pub website_url: Option<String>,
    /// Its privacy policy.
    pub privacy_policy_url: Option<String>,
    /// Its terms of service.
    pub terms_of_service_url: Option<String>,
    /// Labels for what the plugin can do.
    pub capabilities: Vec<String>,
    /// Up to three prompts to suggest.
    pub default_prompts: Vec<String>,
    /// A small icon.
    pub composer_icon: Option<Resource>,
    /// Its logo.
    pub logo: Option<Resource>,
    /// Its logo for dark backgrounds.
    pub logo_dark: Option<Resource>,
    /// Screenshots.
    pub screenshots: Vec<Resource>,
}

impl<Resource> Default for Interface<Resource> {
    fn default() -> Self {
        Self {
            display_name: None,
            short_description: None,
            long_description: None,
            developer_name: None,
            category: None,
            brand_color: None,
            website_url: None,
            privacy_policy_url: None,
            terms_of_service_url: None,
            capabilities: Vec::new(),
            default_prompts: Vec::new(),
            composer_icon: None,
            logo: None,
            logo_dark: None,
            screenshots: Vec::new(),
        }
    }
}

impl<Resource> Interface<Resource> {
    pub(super) fn try_map_resources<Mapped, Error>(
        self,
        mut map: impl FnMut(Resource) -> Result<Mapped, Error>,
    ) -> Result<Interface<Mapped>, Error> {
        Ok(Interface {
            composer_icon: self.composer_icon.map(&mut map).transpose()?,
            logo: self.logo.map(&mut map).transpose()?,
            logo_dark: self.logo_dark.map(&mut map).transpose()?,
            screenshots: self.screenshots.into_iter().map(map).collect::<Result<_, _>>()?,
            display_name: self.display_name,
            short_description: self.short_description,
            long_description: self.long_description,
            developer_name: self.developer_name,
            category: self.category,
            brand_color: self.brand_color,
            website_url: self.website_url,
            privacy_policy_url: self.privacy_policy_url,
            terms_of_service_url: self.terms_of_service_url,
            capabilities: self.capabilities,
            default_prompts: self.default_prompts,
        })
    }
}

/// Reads Codex's `interface` object, and the keys that Claude Code and Cursor put beside it.
pub(super) fn parse(
    manifest: &Node,
    resources: &Resources<'_>,
    report: &mut Report<'_>,
) -> Interface<PackagePath> {
    let empty = Node::EMPTY_MAP;
    let node = manifest.get("interface").unwrap_or(&empty);
    report.optional(node.expect_map("`interface`"));
    report.unknown_keys(node, &[KEYS]);
    let mut text = |key: &str| report.optional(node.text(key));
    let beside = |key: &str| manifest.text(key).ok().flatten();
    let author = || manifest.get("author")?.text("name").ok()?;
    Interface {
        display_name: text("displayName").or_else(|| beside("displayName")),
        short_description: text("shortDescription"),
        long_description: text("longDescription"),
        developer_name: text("developerName").or_else(author),
        category: text("category").or_else(|| beside("category")),
        brand_color: text("brandColor"),
        website_url: text("websiteURL").or_else(|| beside("homepage")),
        privacy_policy_url: text("privacyPolicyURL").or_else(|| beside("privacyPolicyUrl")),
        terms_of_service_url: text("termsOfServiceURL").or_else(|| beside("termsOfServiceUrl")),
        capabilities: report.optional(node.words("capabilities", &[','])).unwrap_or_default(),
        default_prompts: default_prompts(node, report),
        composer_icon: resources
            .path(node, "composerIcon", report)
            .or_else(|| image(manifest, "icon")),
        logo: resources.path(node, "logo", report).or_else(|| image(manifest, "logo")),
        logo_dark: resources.path(node, "logoDark", report),
        screenshots: resources.paths(node, "screenshots", report),
    }
}

/// A top-level image, which may as well be a web address and is then no resource.
fn image(manifest: &Node, key: &str) -> Option<PackagePath> {
    PackagePath::parse(&manifest.text(key).ok()??).ok()
}

fn default_prompts(interface: &Node, report: &mut Report<'_>) -> Vec<String> {
    let mut prompts = Vec::new();
    for item in interface.get("defaultPrompt").map_or(&[][..], Node::one_or_many) {
        let prompt = item.as_text().map(text::one_line).unwrap_or_default();
        if prompts.len() == MAX_PROMPTS || prompt.chars().count() > MAX_PROMPT_CHARACTERS {
            let message = format!(
                "a default prompt is left out: hosts show {MAX_PROMPTS}, of up to {MAX_PROMPT_CHARACTERS} characters"
            );
            report.add(codes::FEATURE_UNSUPPORTED, Fault::new(item.line, message));
        } else if !prompt.is_empty() {
            prompts.push(prompt);
        }
    }
    prompts
}
