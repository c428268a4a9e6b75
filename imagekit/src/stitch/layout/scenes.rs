//! The scenes or wells of one file, each of which is a scan of its own.

use std::collections::{HashMap, HashSet};

use super::{Entry, Layout};
use crate::Result;

/// How many scenes a message names: the wells of a large plate.
const SHOWN: usize = 384;

impl Entry {
    fn scene_name(&self) -> Option<&str> {
        self.group.as_deref().or(self.scene.as_deref())
    }
}

impl Layout {
    /// The names of the scenes or wells that its tiles belong to, in the file's order. Only a layout of
    /// [stage positions](Self::from_stage) has any. Where the files name none, groups of tiles that lie far apart are
    /// `group1`, `group2` and so on.
    ///
    /// A [`Scan`](crate::stitch::Scan) is of one scene: [`open_scenes`](crate::stitch::Scan::open_scenes) opens them all.
    pub fn scenes(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.entries.iter().filter_map(Entry::scene_name).filter(|&name| seen.insert(name)).collect()
    }

    /// Keeps only the tiles of one of its [`scenes`](Self::scenes).
    ///
    /// # Errors
    /// If it has no scene of this name.
    pub fn scene(mut self, name: &str) -> Result<Self> {
        match &self.scenes()[..] {
            [] => {
                return Err(
                    self.refusal(format!("it has no scenes, so '{name}' cannot be chosen; stitch it whole"))
                );
            }
            scenes if !scenes.contains(&name) => {
                return Err(self.refusal(format!("it has no scene '{name}'; choose from {}", listed(scenes))));
            }
            _ => self.entries.retain(|entry| entry.scene_name() == Some(name)),
        }
        Ok(Self { splits: false, ..self })
    }

    /// Takes all its [`scenes`](Self::scenes) as one, however far apart they lie.
    pub fn one_mosaic(mut self) -> Self {
        self.entries.iter_mut().for_each(|entry| (entry.scene, entry.group) = (None, None));
        Self { splits: false, ..self }
    }

    /// A layout for each scene, and which of this one's entries it has.
    pub(in crate::stitch) fn each_scene(&self) -> Vec<(Self, Vec<usize>)> {
        let (mut scenes, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for (n, entry) in self.entries.iter().enumerate() {
            let place = *places.entry(entry.scene_name()).or_insert(scenes.len());
            scenes.resize(places.len(), Vec::new());
            scenes[place].push(n);
        }
        let (shell, has_several) = (Self { entries: Vec::new(), ..self.clone() }, scenes.len() > 1);
        let layout = |members: Vec<usize>| {
            let entries: Vec<_> = members.iter().map(|&n| self.entries[n].clone()).collect();
            let scene = entries[0].scene_name().filter(|_| has_several).map(Into::into);
            (Self { entries, scene, ..shell.clone() }, members)
        };
        scenes.into_iter().map(layout).collect()
    }

    pub(in crate::stitch) fn check_one_scene(&self) -> Result<()> {
        match &self.scenes()[..] {
            [] | [_] => Ok(()),
            scenes => Err(self.refusal(format!(
                "it holds {} scenes or wells, which are stitched apart; use `Scan::open_scenes`, or choose one with \
                 `Layout::scene`: {}",
                scenes.len(),
                listed(scenes)
            ))),
        }
    }
}

fn listed(scenes: &[&str]) -> String {
    let shown = scenes.iter().take(SHOWN).map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", ");
    if scenes.len() > SHOWN { format!("{shown} and {} more", scenes.len() - SHOWN) } else { shown }
}
