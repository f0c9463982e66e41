//! Bytes that can be read again and again: unzipped, recognised, and decoded to UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::FileError;

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// Gzipped or not.
    File(&'a Path),
    /// Plain text.
    Text(&'a [u8]),
}

impl<'a> Source<'a> {
    pub(crate) fn bytes(self) -> io::Result<Box<dyn BufRead + 'a>> {
        let mut file = match self {
            Self::File(path) => BufReader::with_capacity(64 << 10, File::open(path)?),
            Self::Text(text) => return Ok(Box::new(text)),
        };
        let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
        Ok(if is_gzip {
            Box::new(BufReader::with_capacity(64 << 10, MultiGzDecoder::new(file)))
        } else {
            Box::new(file)
        })
    }

    pub(crate) fn start(self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.bytes()?.take(4096).read_to_end(&mut start)?;
        Ok(start)
    }

    pub(crate) fn text(self, encoding: &'static Encoding) -> io::Result<impl BufRead + use<'a>> {
        let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(self.bytes()?);
        Ok(BufReader::with_capacity(64 << 10, decoded))
    }

    /// The encoding in which the whole file is sound.
    pub(crate) fn encoding(self, label: Option<&str>) -> Result<&'static Encoding, FileError> {
        let start = self.start()?;
        let named = label.map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or(format!("{label:?} is no known encoding"))
        });
        let zeros = |offset| start.iter().skip(offset).step_by(2).filter(|byte| **byte == 0).count();
        let declared = match Encoding::for_bom(&start)
            .map(|(encoding, _)| encoding)
            .or(named.transpose().map_err(FileError::new)?)
        {
            _ if start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff") => {
                return Err(FileError::new("the file is UTF-32; save it as UTF-8"));
            }
            None if zeros(1) > start.len() / 4 => Some(UTF_16LE),
            None if zeros(0) > start.len() / 4 => Some(UTF_16BE),
            declared => declared,
        };
        match (declared, self.check(declared.unwrap_or(UTF_8))?) {
            (_, Check { first_bad_line: None, .. }) => Ok(declared.unwrap_or(UTF_8)),
            (None, Check { beyond_ascii: false, .. }) => Ok(WINDOWS_1252),
            (None, Check { first_bad_line: Some(line), .. }) => Err(FileError::at(
                line,
                "is not UTF-8, though other parts are; mend the line, or name the file's --encoding",
            )),
            (Some(encoding), Check { first_bad_line: Some(line), .. }) => {
                Err(FileError::at(line, format!("is not valid {}", encoding.name())))
            }
        }
    }

    fn check(self, encoding: &'static Encoding) -> io::Result<Check> {
        let (mut bytes, mut decoder) = (self.bytes()?, encoding.new_decoder_without_bom_handling());
        let (mut check, mut line, mut text) = (Check::default(), 1, vec![0; 64 << 10]);
        loop {
            let chunk = bytes.fill_buf()?;
            let is_end = chunk.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(chunk, &mut text, is_end);
            bytes.consume(read);
            check.beyond_ascii |= !text[..written].is_ascii();
            line += text[..written].iter().filter(|byte| **byte == b'\n').count() as u64;
            if let DecoderResult::Malformed(..) = result {
                check.first_bad_line.get_or_insert(line);
            }
            if is_end {
                return Ok(check);
            }
        }
    }
}

#[derive(Default)]
struct Check {
    first_bad_line: Option<u64>,
    /// Some of it decodes to more than ASCII.
    beyond_ascii: bool,
}
