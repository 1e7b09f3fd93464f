//! A directory of a tree, as it is sent to a worker.

use ytt_cmp_engine::repository::tree::{Directory, Node, NodeId};

use super::wire::{BUFFER_BYTES, Child, Listing};
use crate::runtime::app::App;

/// A larger directory is not sent unasked, since many apps may share it.
const MAX_CHILDREN_AHEAD: usize = 32;

pub(super) fn of(id: NodeId, directory: &Directory) -> Listing {
    let children = directory.children.iter().map(|(name, node)| {
        let child = Child { name: name.to_string_lossy().into_owned(), ..Child::default() };
        match *node {
            Node::Directory { id, .. } => Child { id, ..child },
            Node::File { id, size, .. } => Child { id, is_file: true, size, ..child },
            Node::Link { ref target } => {
                Child { target: Some(target.to_string_lossy().into_owned()), ..child }
            }
        }
    });
    Listing { children: children.collect(), directory: id, is_unreadable: false }
}

/// The app's directory, with those of its files that are in memory, as far as they fit one write.
/// None after any failure: the worker then asks for the directory, and meets that failure itself.
pub(super) fn of_app(app: &App) -> Option<Listing> {
    let (tree, id) = (&app.tree, app.directory);
    let directory = tree.directory(id).ok()?;
    let mut listing =
        (directory.children.len() <= MAX_CHILDREN_AHEAD).then(|| of(id, &directory))?;
    let mut room = BUFFER_BYTES / 2;
    for file in listing.children.iter_mut().filter(|child| child.is_file) {
        file.content = tree.kept_content(file.id).filter(|content| content.len() <= room);
        room -= file.content.as_ref().map_or(0, |content| content.len());
    }
    Some(listing)
}
