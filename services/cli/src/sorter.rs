//! Sorts more entries than fit in memory: sorted runs in temporary files, merged on the way out.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An import fills two sorters at once.
const RUN_BYTES: usize = 8 << 20;

pub trait Sortable: Serialize + DeserializeOwned {
    /// About how many bytes of memory it takes.
    fn size(&self) -> usize;
}

pub struct Sorter<T> {
    order: fn(&T, &T) -> Ordering,
    held: Vec<T>,
    held_bytes: usize,
    runs: Vec<File>,
    pub len: u64,
}

impl<T: Sortable> Sorter<T> {
    pub fn new(order: fn(&T, &T) -> Ordering) -> Self {
        Self { order, held: Vec::new(), held_bytes: 0, runs: Vec::new(), len: 0 }
    }

    pub fn push(&mut self, entry: T) -> io::Result<()> {
        self.len += 1;
        self.held_bytes += entry.size();
        self.held.push(entry);
        if self.held_bytes > RUN_BYTES { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        self.held.sort_unstable_by(self.order);
        let mut run = BufWriter::new(tempfile::tempfile()?);
        for entry in self.held.drain(..) {
            let bytes = postcard::to_stdvec(&entry).map_err(io::Error::other)?;
            run.write_all(&bytes.len().to_le_bytes())?;
            run.write_all(&bytes)?;
        }
        run.rewind()?;
        self.runs.push(run.into_inner()?);
        self.held_bytes = 0;
        Ok(())
    }

    pub fn sorted(mut self) -> io::Result<impl Iterator<Item = io::Result<T>>> {
        self.spill()?;
        let runs = self
            .runs
            .into_iter()
            .map(BufReader::new)
            .map(|mut run| std::iter::from_fn(move || next(&mut run).transpose()));
        let order = self.order;
        Ok(runs.kmerge_by(move |one, other| match (one, other) {
            (Ok(one), Ok(other)) => order(one, other).is_lt(),
            _ => one.is_err(),
        }))
    }
}

fn next<T: Sortable>(run: &mut BufReader<File>) -> io::Result<Option<T>> {
    if run.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; size_of::<usize>()];
    run.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    run.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map(Some).map_err(io::Error::other)
}
