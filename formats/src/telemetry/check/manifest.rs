//! The rules of a manifest that its schema does not state.

use fluent_uri::Uri;
use foldhash::HashSet;
use whyledger_schema::json::{self, excerpt};

use super::{
    syntax::WELL_KNOWN,
    walker::{Object, Walker},
};

pub(super) fn check(walker: &mut Walker, manifest: &Object<'_, '_>) {
    check_keys(walker, manifest);
    check_domains(walker, manifest);
    check_roles(walker, manifest);
}

fn check_keys(walker: &mut Walker, manifest: &Object<'_, '_>) {
    let mut ids = HashSet::default();
    for (index, key) in json::elements(manifest.get("keys").unwrap_or_default()).enumerate() {
        if let Some(id) = json::member(key, "id").and_then(|id| ids.replace(json::text(id)?)) {
            let why = format_args!("an earlier key has the id {}", excerpt(&id));
            walker.breach(manifest.at.member("keys").element(index).member("id"), why);
        }
    }
}

fn check_domains(walker: &mut Walker, manifest: &Object<'_, '_>) {
    let (Some(domains), Some(id)) = (manifest.get("domains"), manifest.text("id")) else { return };
    let Ok(url) = Uri::parse(&*id) else { return };
    let (Some(authority), Some(prefix)) =
        (url.authority(), url.path().as_str().strip_suffix(WELL_KNOWN))
    else {
        return;
    };
    let (at, host) = (manifest.at.member("domains"), authority.host());
    if !prefix.is_empty() {
        walker.breach(at, "only a manifest at the root of its host may have \"domains\"");
    }
    for (index, domain) in json::elements(domains).enumerate() {
        if let Some(domain) = json::text(domain).filter(|domain| !is_within(domain, host)) {
            let (domain, host) = (excerpt(&domain), excerpt(host));
            let why = format_args!("{domain} is neither the manifest's host, {host}, nor under it");
            walker.breach(at.element(index), why);
        }
    }
}

/// A leading `*.` needs no case of its own: it is a label like any other.
fn is_within(domain: &str, host: &str) -> bool {
    let split = domain.len().checked_sub(host.len()).and_then(|at| domain.split_at_checked(at));
    split.is_some_and(|(labels, end)| {
        end.eq_ignore_ascii_case(host) && (labels.is_empty() || labels.ends_with('.'))
    })
}

fn check_roles(walker: &mut Walker, manifest: &Object<'_, '_>) {
    let has_role = |wanted: &[&str]| {
        let roles = json::elements(manifest.get("roles").unwrap_or_default());
        roles.filter_map(json::text).any(|role| wanted.contains(&&*role))
    };
    let telemetry = manifest.get("telemetry").unwrap_or_default();
    if json::member(telemetry, "ctx_resolution").is_some() && !has_role(&["agent", "platform"]) {
        walker.breach(
            manifest.at.member("telemetry").member("ctx_resolution"),
            "\"ctx_resolution\" needs the role \"agent\" or \"platform\"",
        );
    }
    if manifest.get("identifier_schemes").is_some() && !has_role(&["content_owner"]) {
        let why = "\"identifier_schemes\" needs the role \"content_owner\"";
        walker.breach(manifest.at.member("identifier_schemes"), why);
    }
}
