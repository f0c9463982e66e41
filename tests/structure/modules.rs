//! Reads a crate's source, and finds the module that defines each item that another one names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use itertools::Itertools;
use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree, Visibility};

/// Such as `["crate", "store", "keys"]`.
pub type ModulePath = Vec<String>;
/// A path as the source spells it, such as `["super", "Key"]`.
type Spelling = Vec<String>;

#[derive(Default)]
pub struct Modules(BTreeMap<ModulePath, Module>);

#[derive(Default)]
struct Module {
    /// The names of its own items.
    defined: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, Spelling>,
    /// The modules of its `use …::*`.
    globs: Vec<Spelling>,
    /// Every path in it, except in re-exports.
    mentions: Vec<Spelling>,
}

enum Found {
    Module(ModulePath),
    ItemIn(ModulePath),
}

/// Bounds the aliases followed for one path, since `use anyhow::anyhow` leads back to itself.
const MAX_ALIASES: usize = 6;

impl Modules {
    pub fn read(root: &Path) -> Self {
        let mut modules = Self::default();
        modules.add(vec!["crate".into()], &items_of(root), root.parent().unwrap());
        modules
    }

    /// `folder` is where the files of its children are.
    fn add(&mut self, path: ModulePath, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            match item {
                Item::Mod(child) if is_test_only(&child.attrs) => {}
                Item::Mod(child) => self.add_child(&path, child, folder),
                _ => {
                    module.defined.extend(name_defined_by(item));
                    module.visit_item(item);
                }
            }
        }
        self.0.insert(path, module);
    }

    fn add_child(&mut self, parent: &ModulePath, child: &ItemMod, folder: &Path) {
        let name = child.ident.to_string();
        let folder = folder.join(&name);
        let items = match &child.content {
            Some((_, items)) => items.clone(),
            None if folder.join("mod.rs").exists() => items_of(&folder.join("mod.rs")),
            None => items_of(&folder.with_extension("rs")),
        };
        self.add(joined(parent, &name), &items, &folder);
    }

    /// Each module, with each other module that defines an item that it names.
    pub fn imports(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut imports = BTreeSet::new();
        for (path, module) in &self.0 {
            for mention in module.mentions.iter().unique() {
                if let Some(Found::ItemIn(owner)) = self.resolve(path, mention, MAX_ALIASES)
                    && owner != *path
                {
                    imports.insert((path.clone(), owner));
                }
            }
        }
        imports
    }

    /// `None` for a local variable, or an item of another crate.
    fn resolve(&self, from: &ModulePath, spelling: &[String], aliases_left: usize) -> Option<Found> {
        let mut module = from.clone();
        for (place, name) in spelling.iter().enumerate() {
            let is_last = place + 1 == spelling.len();
            match self.look_up(&module, name, is_last, aliases_left) {
                Some(Found::Module(inner)) => module = inner,
                // Such as an item that a macro defines.
                None if place > 0 && !self.0[&module].aliases.contains_key(name) => {
                    return Some(Found::ItemIn(module));
                }
                found => return found,
            }
        }
        Some(Found::Module(module))
    }

    fn look_up(&self, path: &ModulePath, name: &str, is_last: bool, aliases_left: usize) -> Option<Found> {
        let module = &self.0[path];
        let child = joined(path, name);
        // A function may share its module's name. Only the last name of a path can mean the function.
        let is_item = module.aliases.contains_key(name) || module.defined.contains(name);
        match name {
            "crate" => Some(Found::Module(path[..1].to_vec())),
            "self" => Some(Found::Module(path.clone())),
            "super" => Some(Found::Module(path[..path.len() - 1].to_vec())),
            _ if self.0.contains_key(&child) && !(is_last && is_item) => Some(Found::Module(child)),
            _ if module.defined.contains(name) => Some(Found::ItemIn(path.clone())),
            _ => self.follow_use(path, name, aliases_left.checked_sub(1)?),
        }
    }

    fn follow_use(&self, path: &ModulePath, name: &str, aliases_left: usize) -> Option<Found> {
        let module = &self.0[path];
        if let Some(spelling) = module.aliases.get(name) {
            return self.resolve(path, spelling, aliases_left);
        }
        module.globs.iter().find_map(|glob| match self.resolve(path, glob, aliases_left)? {
            Found::Module(source) => self.look_up(&source, name, true, aliases_left),
            Found::ItemIn(_) => None,
        })
    }
}

impl Module {
    fn add_use(&mut self, prefix: &Spelling, tree: &UseTree, is_re_export: bool) {
        let (name, alias) = match tree {
            UseTree::Path(path) => {
                return self.add_use(&joined(prefix, &path.ident.to_string()), &path.tree, is_re_export);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(prefix, tree, is_re_export));
            }
            UseTree::Glob(_) => {
                self.mentions.extend((!is_re_export).then(|| prefix.clone()));
                return self.globs.push(prefix.clone());
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let spelling = joined(prefix, &name.to_string());
        let own_name = spelling.iter().rfind(|name| *name != "self").unwrap();
        self.aliases.insert(alias.unwrap_or(own_name.clone()), spelling.clone());
        if !is_re_export {
            self.mentions.push(spelling);
        }
    }

    /// The arguments of macros and attributes have no syntax tree, so any `a::b` in them is a path.
    fn add_tokens(&mut self, tokens: &TokenStream) {
        let mut colons = 0;
        let mut path = Spelling::new();
        for token in tokens.clone() {
            match &token {
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                TokenTree::Ident(name) => self.mentions.push(std::mem::replace(&mut path, vec![name.to_string()])),
                TokenTree::Group(group) => self.add_tokens(&group.stream()),
                _ => {}
            }
            let is_colon = matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
            colons = if is_colon { colons + 1 } else { 0 };
        }
        self.mentions.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let is_re_export = !matches!(item.vis, Visibility::Inherited);
        self.add_use(&Spelling::new(), &item.tree, is_re_export);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.add_tokens(tokens);
    }
}

fn name_defined_by(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        // A `macro_rules!`, or an enum inside `words!`.
        Item::Macro(item) => match &item.ident {
            Some(name) => name,
            None => {
                let mut tokens = item.mac.tokens.clone().into_iter().map(|token| token.to_string());
                return tokens.find(|token| token == "enum").and(tokens.next());
            }
        },
        _ => return None,
    };
    Some(name.to_string())
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

fn items_of(file: &Path) -> Vec<Item> {
    let code = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&code).unwrap().items
}

fn joined(path: &[String], name: &str) -> Vec<String> {
    [path, &[name.to_owned()]].concat()
}
