//! Data flows one way: the modules of a crate form no cycle, and those of core keep their order.
//!
//! A file depends on another if it names an item that is defined there, by a `use` or by a path,
//! whatever re-exports lie between. A folder depends on all that its files depend on. The rule is
//! that the files and folders in one folder form no cycle, where `mod.rs` or `lib.rs` counts as one
//! of the files. To declare a module or to re-export an item is no dependency.
//!
//! Only names are followed, so a method call or the use of a macro goes unseen. Tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// The folders of the crates that are checked.
const CRATES: [&str; 7] =
    [".", "core", "core/array", "core/derive", "core/text", "backend-cpu", "backend-opencl"];

/// The modules of core. Each may name only those before it.
const CORE: [&str; 15] = [
    "order", "few", "error", "shape", "layout", "geometry", "dtype", "ir", "math", "dense",
    "fourier", "lower", "backend", "device", "engine",
];

/// The segments of a path. That of a module starts with `crate`.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// The module whose file holds this one.
    file: Segments,
    /// What each name of a `use` stands for.
    imports: BTreeMap<String, Segments>,
    /// The paths in its code and in its private `use`s.
    mentions: Vec<Segments>,
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read(folder: &Path) -> Crate {
        let (mut all, root) = (Crate::default(), vec!["crate".to_string()]);
        all.add(&root, &root, &parse(&folder.join("src/lib.rs")), &folder.join("src"));
        all
    }

    /// Adds the module at `path`, whose children have their files in `folder`.
    fn add(&mut self, path: &Segments, file: &Segments, items: &[Item], folder: &Path) {
        let mut module = Module { file: file.clone(), ..Module::default() };
        for item in items {
            match item {
                Item::Mod(child) if child.ident == "tests" => {}
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let (folder, path) = (folder.join(&name), joined(path, [name]));
                    if let Some((_, items)) = &child.content {
                        self.add(&path, file, items, &folder);
                    } else {
                        let source = Some(folder.join("mod.rs")).filter(|source| source.exists());
                        let items = parse(&source.unwrap_or(folder.with_extension("rs")));
                        self.add(&path, &path, &items, &folder);
                    }
                }
                Item::Use(import) => {
                    for (name, path) in imports(&import.tree, &[]) {
                        if matches!(import.vis, Visibility::Inherited) {
                            module.mentions.push(path.clone());
                        }
                        module.imports.insert(name, path);
                    }
                }
                other => mentions(other.to_token_stream(), &[], &mut module.mentions),
            }
        }
        self.0.insert(path.clone(), module);
    }

    /// The module that defines what `path` names in the module `at`. For an item of another crate
    /// it is the module that imports the item.
    fn definer(&self, at: &Segments, path: &[String]) -> Segments {
        let Some((first, rest)) = path.split_first() else { return at.clone() };
        let child = joined(at, [first.clone()]);
        let is_child = self.0.contains_key(&child);
        match (first.as_str(), self.0[at].imports.get(first)) {
            ("crate", _) => self.definer(&at[..1].to_vec(), rest),
            ("super", _) => self.definer(&at[..at.len() - 1].to_vec(), rest),
            ("self", _) => self.definer(at, rest),
            // A function may have the name of its module.
            (_, import) if is_child && (import.is_none() || !rest.is_empty()) => {
                self.definer(&child, rest)
            }
            (_, Some(import)) if is_child || import[0] != *first => {
                self.definer(at, &joined(import, rest.to_vec()))
            }
            _ => at.clone(),
        }
    }

    /// Each pair of neighbours in one folder of which the first depends on the second, and why.
    fn dependencies(&self) -> BTreeMap<(String, String), BTreeSet<String>> {
        let mut edges = BTreeMap::<_, BTreeSet<_>>::new();
        for (at, module) in &self.0 {
            // A single word that is not imported is a local name, even if a module has it too.
            let is_local =
                |path: &&Segments| path.len() == 1 && !module.imports.contains_key(&path[0]);
            for path in module.mentions.iter().filter(|path| !is_local(path)) {
                let (from, to) = (&module.file, &self.0[&self.definer(at, path)].file);
                let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
                let neighbour = |file: &Segments| match file.get(..=shared) {
                    Some(child) => child.join("::"),
                    None => file.join("::") + "::self",
                };
                if from != to {
                    let reason = format!("{} names {}", from.join("::"), path.join("::"));
                    edges.entry((neighbour(from), neighbour(to))).or_default().insert(reason);
                }
            }
        }
        edges
    }

    /// A line for each dependency that lies on a cycle.
    fn cycles(&self) -> Vec<String> {
        let edges = self.dependencies();
        let leads_back = |(from, to): &(String, String)| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![to]);
            while let Some(at) = pending.pop() {
                let next = edges.keys().filter(|edge| edge.0 == *at).map(|edge| &edge.1);
                pending.extend(next.filter(|&next| seen.insert(next)));
            }
            seen.contains(from)
        };
        let cyclic = edges.iter().filter(|(edge, _)| leads_back(edge));
        cyclic.map(|((from, to), reasons)| format!("{from} -> {to}: {reasons:?}")).collect()
    }
}

fn parse(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}")).items
}

fn joined(path: &[String], more: impl IntoIterator<Item = String>) -> Segments {
    path.iter().cloned().chain(more).collect()
}

/// The names that a `use` brings in, each with its path.
fn imports(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let with = |ident: &syn::Ident| joined(prefix, (ident != "self").then(|| ident.to_string()));
    match tree {
        UseTree::Path(path) => imports(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![(with(&name.ident).pop().unwrap(), with(&name.ident))],
        UseTree::Rename(name) => vec![(name.rename.to_string(), with(&name.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
        UseTree::Group(group) => {
            group.items.iter().flat_map(|tree| imports(tree, prefix)).collect()
        }
    }
}

/// Collects the paths among some tokens. Unlike a walk of the syntax tree, this sees into macros.
fn mentions(tokens: TokenStream, prefix: &[String], found: &mut Vec<Segments>) {
    let (mut path, mut punctuation) = (prefix.to_vec(), String::new());
    for token in tokens {
        let goes_on = punctuation == "::";
        match &token {
            TokenTree::Punct(mark) => {
                punctuation.push(mark.as_char());
                continue;
            }
            TokenTree::Ident(ident) if goes_on => path.push(ident.to_string()),
            TokenTree::Ident(_) if punctuation == "." => {}
            TokenTree::Ident(ident) => {
                found.push(std::mem::replace(&mut path, joined(prefix, [ident.to_string()])));
            }
            TokenTree::Group(group) if goes_on && group.delimiter() == Delimiter::Brace => {
                mentions(group.stream(), &std::mem::take(&mut path), found);
            }
            TokenTree::Group(group) => mentions(group.stream(), &[], found),
            TokenTree::Literal(_) => {}
        }
        punctuation.clear();
    }
    found.push(path);
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

#[test]
fn no_crate_has_a_cycle_of_modules() {
    let mut report = String::new();
    for folder in CRATES {
        for line in Crate::read(&workspace().join(folder)).cycles() {
            report += &format!("{folder}: {line}\n");
        }
    }
    assert!(report.is_empty(), "these dependencies lie on cycles:\n{report}");
}

#[test]
fn no_module_of_core_names_a_later_one() {
    let place = |module: &str| {
        let place = CORE.iter().position(|name| module == format!("crate::{name}"));
        place.unwrap_or_else(|| panic!("{module} has no place in the order"))
    };
    for ((from, to), reasons) in Crate::read(&workspace().join("core")).dependencies() {
        let is_at_the_top = from.matches("::").count() == 1;
        assert!(!is_at_the_top || place(&to) < place(&from), "{from} is before {to}: {reasons:?}");
    }
}

#[test]
fn a_cycle_is_found_through_re_exports_macros_and_parents() {
    let cycles = |files: &[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("src/a")).unwrap();
        for (name, text) in files {
            fs::write(folder.path().join("src").join(name), text).unwrap();
        }
        Crate::read(folder.path()).cycles().len()
    };
    let lib = ("lib.rs", "mod a; mod b; pub use b::B;");
    let (a, b) = (("a/mod.rs", "mod x; pub use x::X;"), ("b.rs", "pub struct B(crate::a::X);"));
    assert_eq!(cycles(&[lib, a, b, ("a/x.rs", "pub struct X;")]), 0);
    assert_eq!(cycles(&[lib, a, b, ("a/x.rs", "use crate::B; pub struct X;")]), 2);
    assert_eq!(cycles(&[lib, a, b, ("a/x.rs", "pub struct X; m!(super::super::b::{B});")]), 2);
    let parent = ("a/mod.rs", "mod x; pub use x::X; struct Own(X);");
    assert_eq!(cycles(&[lib, parent, b, ("a/x.rs", "pub struct X;")]), 0);
    assert_eq!(cycles(&[lib, parent, b, ("a/x.rs", "pub struct X(super::Own);")]), 2);
}
