//! Goes through a workbook's zip archive before `calamine` does, which would hold whatever it finds in memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::formats::foreign;
use crate::{FileError, Source, limits};

/// What the workbook has somewhere, which spares the passes that would look for it.
#[derive(Default)]
pub(super) struct Package {
    pub has_formulas: bool,
    pub has_merges: bool,
    pub asks_for_recalculation: bool,
    elements: Counts,
}

#[derive(Default)]
struct Counts {
    shared_strings: usize,
    styles: usize,
    sheets: usize,
    merged_ranges: usize,
}

fn too_large(what: &str) -> FileError {
    FileError::new(format!("the workbook has more than {what}; save the sheet as CSV"))
}

fn damaged(error: impl std::fmt::Display) -> FileError {
    FileError::new(format!("the file starts as a zip archive, but is damaged or cut short: {error}"))
}

impl Package {
    /// Gives the archive as a file of its own too, since the source may be gzipped.
    pub fn check(source: Source) -> Result<(Self, File), FileError> {
        let mut file = tempfile::tempfile()?;
        if io::copy(&mut source.bytes()?.take(limits::WORKBOOK_BYTES + 1), &mut file)? > limits::WORKBOOK_BYTES {
            return Err(too_large("1 GiB"));
        }
        let mut archive = ZipArchive::new(BufReader::new(&file)).map_err(damaged)?;
        let mut parts = Vec::new();
        for index in 0..archive.len() {
            let part = archive.by_index_raw(index).map_err(damaged)?;
            parts.push((part.name().map_err(damaged)?.to_lowercase(), part.size()));
        }
        check_listing(&parts)?;

        let mut package = Self::default();
        for (index, (name, size)) in parts.iter().enumerate() {
            if name.ends_with(".xml") || name.ends_with(".rels") {
                package.go_through(archive.by_index(index).map_err(damaged)?, *size)?;
            }
        }
        file.rewind()?;
        Ok((package, file))
    }

    fn go_through(&mut self, part: impl Read, size: u64) -> Result<(), FileError> {
        let budget = limits::LINE_BYTES as u64;
        let mut xml = quick_xml::Reader::from_reader(BufReader::new(part).take(budget));
        xml.config_mut().check_end_names = false;
        let mut buffer = Vec::new();
        let mut depth = 0_usize;
        // The depth of the cell or the shared string that it is in. All of that shares one budget.
        let mut cell_depth = None;
        loop {
            buffer.clear();
            let event = xml.read_event_into(&mut buffer);
            if xml.get_ref().limit() == 0 {
                return Err(too_large("1 MiB in one cell"));
            }
            if xml.buffer_position() > size {
                return Err(damaged("a part is longer than its entry says"));
            }
            match event.map_err(damaged)? {
                Event::Start(element) if depth < limits::NESTING => {
                    self.note(&element)?;
                    depth += 1;
                    if matches!(element.local_name().as_ref(), "c" | "si") {
                        cell_depth.get_or_insert(depth);
                    }
                }
                Event::Start(_) => return Err(too_large("64 levels of XML")),
                Event::Empty(element) => self.note(&element)?,
                Event::End(_) => {
                    cell_depth = cell_depth.filter(|cell| *cell < depth);
                    depth = depth.saturating_sub(1);
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
            if cell_depth.is_none() {
                xml.get_mut().set_limit(budget);
            }
        }
    }

    fn note(&mut self, element: &BytesStart) -> Result<(), FileError> {
        let counts = &mut self.elements;
        let (count, most, what) = match element.local_name().as_ref() {
            "si" => (&mut counts.shared_strings, limits::SHARED_STRINGS, "4,000,000 different texts"),
            "xf" | "font" | "fill" | "border" | "numFmt" => (&mut counts.styles, limits::STYLES, "200,000 styles"),
            "sheet" => (&mut counts.sheets, limits::SHEETS, "1,000 sheets"),
            "mergeCell" => {
                self.has_merges = true;
                (&mut counts.merged_ranges, limits::MERGED_RANGES, "2,000,000 merged ranges")
            }
            "f" => {
                self.has_formulas = true;
                return Ok(());
            }
            "calcPr" => {
                let asked = element.try_get_attribute("fullCalcOnLoad").map_err(damaged)?;
                self.asks_for_recalculation = asked.is_some_and(|asked| matches!(&*asked.value, "1" | "true"));
                return Ok(());
            }
            _ => return Ok(()),
        };
        *count += 1;
        if *count > most { Err(too_large(what)) } else { Ok(()) }
    }
}

/// Takes the name and the unpacked size of each part.
fn check_listing(parts: &[(String, u64)]) -> Result<(), FileError> {
    let size_of = |ending: &str| parts.iter().filter(|(name, _)| name.ends_with(ending)).map(|(_, size)| *size).max();
    if size_of("workbook.bin").is_some() {
        return Err(foreign::refusal("a binary workbook, .xlsb"));
    }
    if size_of("mimetype").is_some() {
        return Err(foreign::refusal("an OpenDocument file, such as .ods"));
    }
    if size_of(".rels").is_none() {
        return Err(FileError::new("this is a zip archive, and no workbook; unpack it first"));
    }
    if parts.iter().fold(0_u64, |sum, (_, size)| sum.saturating_add(*size)) > limits::WORKBOOK_BYTES {
        return Err(too_large("1 GiB once it is unpacked"));
    }
    if size_of("sharedstrings.xml") > Some(limits::SHARED_STRING_BYTES) {
        return Err(too_large("192 MiB of different texts"));
    }
    if ["styles.xml", "workbook.xml", ".rels"].into_iter().any(|ending| size_of(ending) > Some(limits::INDEX_BYTES)) {
        return Err(too_large("32 MiB of styles or names"));
    }
    Ok(())
}
