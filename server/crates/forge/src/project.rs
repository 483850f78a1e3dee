//! Finds the forge that a remote or an address belongs to. Only a public host, or one that the
//! user's own settings name, is ever a forge.

use std::collections::BTreeMap;

use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, fail};
use reqwest::Url;

use crate::adapters::KINDS;
use crate::forge::Kind;

/// A repository on a known forge.
#[derive(Clone)]
pub struct Project {
    pub kind: &'static Kind,
    /// The forge's own, without a closing slash.
    pub address: String,
    /// Such as `owner/name`.
    pub path: String,
}

pub struct KnownForges(Vec<(Url, &'static Kind)>);

impl KnownForges {
    /// `named` is the settings' table of addresses and kinds.
    pub fn new(named: &BTreeMap<String, String>) -> Result<Self> {
        let public = KINDS.iter().filter_map(|kind| Some((kind.public?, kind.name)));
        let mut known = Vec::new();
        for (address, name) in named.iter().map(|(key, value)| (&**key, &**value)).chain(public) {
            let Some(kind) = KINDS.iter().find(|kind| kind.name == name) else {
                let names = KINDS.map(|kind| kind.name).join(", ");
                fail!("[forges] calls {address} \"{name}\", which is not one of {names}");
            };
            let Some(url) = Url::parse(address).ok().filter(is_web) else {
                fail!("[forges] names {address}, which does not start with https:// or http://");
            };
            known.push((url, *kind));
        }
        Ok(Self(known))
    }

    /// The project that a remote's URL names.
    pub fn project(&self, remote: &str) -> Result<Project> {
        let (mut project, shown) = self.find(remote)?;
        project.path = project.path.strip_suffix(".git").unwrap_or(&project.path).to_owned();
        project.checked().ok_or_else(|| Error::new(format!("{shown} names no repository")))
    }

    /// The project and the number in the address of a request, or of one of its tabs.
    pub fn request(&self, address: &str) -> Result<(Project, u64)> {
        let (project, shown) = self.find(address)?;
        let split = project.path.rmatch_indices(project.kind.infix).find_map(|(at, infix)| {
            let number = project.path[at + infix.len()..].split(['/', '.']).next()?.parse().ok()?;
            Some((
                Project { path: project.path[..at].to_owned(), ..project.clone() }.checked()?,
                number,
            ))
        });
        split.ok_or_else(|| {
            Error::new(format!("{shown} is not the address of a {}", project.noun()))
        })
    }

    /// The forge, with all that follows its address as the path. Also gives `text` as it can be
    /// shown, since a remote may hold a password.
    fn find(&self, text: &str) -> Result<(Project, String)> {
        let url = match text.split_once(':') {
            Some((host, path)) if !path.starts_with("//") => {
                Url::parse(&format!("ssh://{host}/{path}"))
            }
            _ => Url::parse(text),
        };
        let Some((url, host)) = url.as_ref().ok().and_then(|url| Some((url, url.host_str()?)))
        else {
            fail!("{} is not an address on a forge", one_line(text, 200));
        };
        let origin = if is_web(url) {
            url.origin().ascii_serialization()
        } else {
            format!("https://{host}")
        };
        let found = self.0.iter().find_map(|(forge, kind)| {
            let folder = forge.path().trim_end_matches('/');
            // Over SSH a repository has another port, and is not under the forge's folder.
            let path = match is_web(url) {
                true => {
                    url.path().strip_prefix(folder).filter(|_| url.origin() == forge.origin())?
                }
                false => forge.host_str()?.eq_ignore_ascii_case(host).then(|| url.path())?,
            };
            let address = forge.origin().ascii_serialization() + folder;
            Some(Project {
                kind,
                address,
                path: path.strip_prefix('/')?.trim_matches('/').to_owned(),
            })
        });
        let shown = format!("{origin}{}", url.path());
        found.map(|project| (project, shown)).ok_or_else(|| {
            let kinds = KINDS.map(|kind| format!("\"{}\"", kind.name)).join(" or ");
            Error::new(format!("{origin} is not a known forge, so it gets no token")).hint(format!(
                "if you trust it, add \"{origin}\" = {kinds} under [forges] in your config.toml"
            ))
        })
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "http")
}

impl Project {
    /// The path goes into the API's addresses, where it must stay a repository's name.
    fn checked(self) -> Option<Self> {
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.+".contains(it))
        };
        (self.path.contains('/') && self.path.split('/').all(is_name)).then_some(self)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.address == other.address && self.path.eq_ignore_ascii_case(&other.path)
    }

    /// The address of a request's page, by which its records know it.
    pub fn url(&self, number: u64) -> String {
        format!("{}/{}{}{number}", self.address, self.path.to_lowercase(), self.kind.infix)
    }

    /// "pull request" or "merge request".
    pub fn noun(&self) -> &'static str {
        self.kind.numbered.trim_end_matches([' ', '#', '!'])
    }

    /// Such as "pull request #7".
    pub fn name(&self, number: u64) -> String {
        format!("{}{number}", self.kind.numbered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn known() -> KnownForges {
        KnownForges::new(&[("https://git.test:8443/code/".into(), "gitea".into())].into()).unwrap()
    }

    #[test]
    fn a_remote_in_any_form_names_its_project() {
        for (remote, address, path) in [
            ("https://github.com/a/b.git", "https://github.com", "a/b"),
            ("https://me:secret@GitHub.com/a/b/", "https://github.com", "a/b"),
            ("git@github.com:a/b.git", "https://github.com", "a/b"),
            ("ssh://git@gitlab.com:2222/a/b/c.git", "https://gitlab.com", "a/b/c"),
            ("https://git.test:8443/code/a/b", "https://git.test:8443/code", "a/b"),
            ("git@git.test:a/b.git", "https://git.test:8443/code", "a/b"),
        ] {
            let project = known().project(remote).unwrap();
            assert_eq!((&*project.address, &*project.path), (address, path));
        }
    }

    #[test]
    fn a_host_that_only_looks_like_a_forge_is_none() {
        for remote in [
            "https://github.com.evil.test/a/b",
            "https://github.com:secret@evil.test/a/b",
            "https://github.com:8443/a/b",
            "http://github.com/a/b",
            "git@evil.test:github.com/a/b",
            "https://git.test:8443/codex/a/b",
            "https://github.com/a/b%2f..",
            "/srv/a/b.git",
        ] {
            let error = known().project(remote).err().expect(remote);
            assert!(!error.to_string().contains("secret"), "{error}");
        }
    }

    #[test]
    fn a_request_is_found_from_any_of_its_pages() {
        for (address, url) in [
            ("https://github.com/A/pull/pull/7/files#r1", "https://github.com/a/pull/pull/7"),
            (
                "https://gitlab.com/a/b/c/-/merge_requests/7/diffs?x=1",
                "https://gitlab.com/a/b/c/-/merge_requests/7",
            ),
        ] {
            let (project, number) = known().request(address).unwrap();
            assert_eq!(project.url(number), url);
        }
        assert!(known().request("https://github.com/a/b/issues/7").is_err());
    }
}
