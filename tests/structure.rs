//! No crate's modules import each other in a circle.
//!
//! A folder counts as one module to those outside it, so `routes` and `store` may not need each other
//! even through different files. An import through a re-export is an import of the module that
//! defines the item. Unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::support::repository;

mod modules;

use modules::{ModulePath, Modules};

/// For each module, its neighbours that it imports, each with an example of such an import.
type Imports = BTreeMap<ModulePath, BTreeMap<ModulePath, String>>;

/// Counts each import against the two modules at which the paths of its ends part.
fn imports_among_neighbours(modules: &Modules) -> Imports {
    let mut imports = Imports::new();
    for (importer, imported) in modules.imports() {
        let shared = importer.iter().zip(&imported).take_while(|(one, other)| one == other).count();
        let neighbour = |path: &ModulePath| path.iter().take(shared + 1).cloned().collect_vec();
        let example = format!("{} -> {}", importer.join("::"), imported.join("::"));
        imports.entry(neighbour(&importer)).or_default().entry(neighbour(&imported)).or_insert(example);
    }
    imports
}

fn reachable<'a>(imports: &'a Imports, start: &'a ModulePath) -> BTreeSet<&'a ModulePath> {
    let mut reached = BTreeSet::new();
    let mut to_visit = vec![start];
    while let Some(module) = to_visit.pop() {
        let imported = imports.get(module).into_iter().flat_map(BTreeMap::keys);
        to_visit.extend(imported.filter(|module| reached.insert(*module)));
    }
    reached
}

/// The imports that are part of a circle, in the crate whose root file is given.
fn circular_imports(root: &Path) -> Vec<String> {
    let imports = imports_among_neighbours(&Modules::read(root));
    let mut circular = Vec::new();
    for (importer, its_imports) in &imports {
        for (imported, example) in its_imports {
            if reachable(&imports, imported).contains(importer) {
                circular.push(example.clone());
            }
        }
    }
    circular
}

/// The same, for a crate made of these files.
fn circular_imports_of(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, code) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, code).unwrap();
    }
    circular_imports(&folder.path().join("lib.rs"))
}

#[test]
fn no_crate_has_an_import_circle() {
    let folders = ["services", "services/lib"].map(|folder| fs::read_dir(repository(folder)).unwrap());
    let roots = (folders.into_iter().flatten())
        .map(|entry| entry.unwrap().path())
        .flat_map(|folder| [folder.join("src/lib.rs"), folder.join("src/main.rs")])
        .filter(|root| root.exists())
        .collect_vec();
    assert!(roots.iter().any(|root| root.ends_with("cli/src/main.rs")), "{roots:?}");

    let mut circles = BTreeMap::new();
    for root in roots {
        circles.insert(root.strip_prefix(repository("")).unwrap().to_owned(), circular_imports(&root));
    }
    circles.retain(|_, imports| !imports.is_empty());
    assert!(circles.is_empty(), "these imports form circles: {circles:#?}");
}

#[test]
fn a_circle_is_found_through_re_exports() {
    let found = circular_imports_of(&[
        ("lib.rs", "mod a; mod b; mod c; mod outside; pub use a::A; pub use c::*;"),
        ("a.rs", "use crate::b::B as Renamed; pub struct A;"),
        ("b.rs", "use crate::C; pub struct B;"),
        ("c.rs", "pub struct C(crate::A);"),
        ("outside.rs", "use crate::A;"),
    ]);
    assert_eq!(found, ["crate::a -> crate::b", "crate::b -> crate::c", "crate::c -> crate::a"]);
}

#[test]
fn a_circle_is_found_between_a_parent_and_its_child() {
    let found = circular_imports_of(&[
        ("lib.rs", "mod child; pub use child::run; struct Shared; fn start() { run() }"),
        ("child.rs", "pub fn run() { println!(\"{:?}\", super::Shared) }"),
    ]);
    assert_eq!(found, ["crate -> crate::child", "crate::child -> crate"]);
}

#[test]
fn a_circle_is_found_between_folders() {
    let found = circular_imports_of(&[
        ("lib.rs", "mod routes; mod store;"),
        ("routes/mod.rs", "pub mod replies; mod write;"),
        ("routes/replies.rs", "pub struct Reply;"),
        ("routes/write.rs", "use crate::store; fn write() { store::save() }"),
        ("store.rs", "pub fn save() -> crate::routes::replies::Reply {}"),
    ]);
    assert_eq!(found, ["crate::routes::write -> crate::store", "crate::store -> crate::routes::replies"]);
}

#[test]
fn a_parent_that_only_re_exports_is_in_no_circle() {
    let found = circular_imports_of(&[
        ("lib.rs", "mod a; mod b; pub use a::A; pub use b::B; pub struct Shared;"),
        ("a.rs", "use crate::{B, Shared}; pub struct A;"),
        ("b.rs", "use anyhow::anyhow; pub struct B; #[cfg(test)] mod tests { use crate::A; }"),
    ]);
    assert_eq!(found, [""; 0]);
}
