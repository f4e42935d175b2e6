//! A CSV file, as people save it. No message repeats a cell: even the first row may be data, and a password.

use std::fmt;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::suggest::{folded, nearest, quoted};
use crate::scenario::files::{Files, absolute};
use crate::scenario::limits;
use crate::scenario::text::read_text;
use crate::scenario::yaml::{Node, Read};

/// The last that is most frequent in the first row is taken.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];
/// A last row, which only a quote that is never closed can swallow. No text holds it.
const END: &str = "\0";

/// Clones share their contents.
#[derive(Clone, PartialEq)]
pub struct Table(Arc<Contents>);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Contents {
    path: String,
    columns: Vec<String>,
    /// Every cell, row by row, and where each ends.
    cells: String,
    ends: Vec<u32>,
}

impl Table {
    pub(super) fn read(node: &Node, files: &Files) -> Read<Self> {
        let path = files.path(node)?;
        let text = read_text(&path, limits::FILE_BYTES).map_err(|why| node.mistake(why))?;
        let contents = parse(&text).map_err(|why| node.mistake(format!("cannot use {}: {why}", path.display())))?;
        Ok(Self(Arc::new(Contents { path: absolute(&path), ..contents })))
    }

    pub(super) fn path(&self) -> &str {
        &self.0.path
    }

    pub(super) fn size(&self) -> usize {
        self.0.cells.len() + self.0.ends.len() * size_of::<u32>()
    }

    /// Never zero.
    pub fn rows(&self) -> usize {
        self.0.ends.len() / self.0.columns.len()
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        let Contents { columns, cells, ends, .. } = &*self.0;
        let index = row * columns.len() + column;
        &cells[index.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[index] as usize]
    }

    pub(super) fn name_of(&self, column: usize) -> &str {
        &self.0.columns[column]
    }

    /// `variable` is the table's name in the scenario.
    pub(super) fn column(&self, variable: &str, name: Option<&str>) -> Result<usize, String> {
        let Contents { path, columns, .. } = &*self.0;
        let name = match name.map(str::trim) {
            None if columns.len() == 1 => return Ok(0),
            None | Some("") => return Err(format!("name a column of {path}, as `{{{{{variable}.COLUMN}}}}`")),
            Some(name) => name,
        };
        let named = |spelling: fn(&str) -> String| {
            (0..columns.len()).filter(|at| spelling(&columns[*at]) == spelling(name)).collect::<Vec<_>>()
        };
        match Some(named(str::to_owned)).filter(|exact| !exact.is_empty()).unwrap_or_else(|| named(folded))[..] {
            [column] => Ok(column),
            [] => Err(format!(
                "the first row of {path} has no column {}; {}",
                quoted(name),
                nearest(name, columns.iter().map(String::as_str)).map_or_else(
                    || "that row must name the columns, with no title or data above it".to_owned(),
                    |meant| format!("did you mean `{meant}`?")
                )
            )),
            _ => Err(format!("{path} has several columns named {}; rename all but one", quoted(name))),
        }
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text in memory can be neither unreadable nor invalid.
    reader.into_records().flatten().filter(|row| !row.as_slice().trim().is_empty())
}

fn parse(text: &str) -> Result<Contents, String> {
    let text = format!("{text}\n{END}");
    // Excel names its delimiter in a line of its own.
    let stated = DELIMITERS.into_iter().find(|it| text.starts_with(&format!("sep={}\n", char::from(*it))));
    let is_content = |line: &&str| line.bytes().any(|byte| !DELIMITERS.contains(&byte) && !b" \"".contains(&byte));
    let first_line = text.lines().find(is_content).unwrap_or_default();
    let unquoted =
        |delimiter: &u8| first_line.split('"').step_by(2).flat_map(str::bytes).filter(|byte| byte == delimiter).count();
    let delimiter = stated.or(DELIMITERS.into_iter().max_by_key(unquoted)).unwrap_or(b',');
    let line = |row: &StringRecord| {
        let start = row.position().map_or(0, |position| position.byte() as usize);
        // A row's position is before the empty lines that lead to it.
        text[..text.len() - text[start..].trim_start_matches('\n').len()].matches('\n').count() + 1
    };

    let mut rows = rows(&text, delimiter).skip(stated.iter().count());
    let mut header: Option<StringRecord> = None;
    let mut contents = Contents::default();
    while let Some(row) = rows.next().filter(|row| row.as_slice() != END) {
        if row.as_slice().ends_with(END) {
            return Err(format!(
                "line {} has a quote that is never closed; write a quote in a cell as \"\"",
                line(&row)
            ));
        }
        let used = row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
        let Some(header) = &header else {
            contents.columns = row.iter().take(used).map(|name| name.trim().to_owned()).collect();
            header = Some(row);
            continue;
        };
        let width = contents.columns.len();
        if used > header.len() || row.len() < width {
            return Err(format!(
                "line {} has {} cells, and the first row {width}; that row must name the columns, with no title above \
                 it, and a cell that holds a `{}` needs quotes around it",
                line(&row),
                used.max(row.len().min(width)),
                char::from(delimiter).escape_default()
            ));
        }
        // Spaces around the names of the columns show a file that was laid out by hand.
        let is_padded = header.iter().any(|name| name.trim() != name);
        // Files that were joined repeat their first row.
        for cell in row.iter().take(if row == *header { 0 } else { width }) {
            contents.cells += if is_padded { cell.trim() } else { cell };
            contents.ends.push(contents.cells.len() as u32);
        }
    }
    if contents.ends.is_empty() {
        return Err("it needs a row that names the columns, and a row of data under it".to_owned());
    }
    Ok(contents)
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Contents::serialize(&self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Contents::deserialize(deserializer).map(|contents| Self(Arc::new(contents)))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows of {}", self.rows(), self.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::decode_text;

    fn table(saved: &str) -> Result<Table, String> {
        parse(&decode_text(saved.as_bytes())?).map(|contents| Table(Arc::new(contents)))
    }

    #[test]
    fn every_usual_way_of_saving_gives_the_same_cells() {
        for saved in [
            "name,city\nAnn,\"Bonn, DE\"\nBo,\n",
            "\u{feff}name,city\r\nAnn,\"Bonn, DE\"\r\nBo,",
            "name;city\nAnn;Bonn, DE\nBo;\n",
            "sep=;\nname;city\nAnn;Bonn, DE\nBo;\n",
            "name\tcity\nAnn\tBonn, DE\nBo\t\n",
            "\"name\";\"city\"\n\"Ann\";\"Bonn, DE\"\n\"Bo\";\"\"\n",
            "\n;;\nname;city;\n\nAnn;Bonn, DE;\n;;\n  \nBo;;\n;;\n",
            "Name ; City\nAnn  ; Bonn, DE\nBo   ;\n",
            "name;city\nAnn;Bonn, DE\nname;city\nBo;\n",
        ] {
            let table = table(saved).unwrap();
            let columns = ["name", "city"].map(|name| table.column("user", Some(name)).unwrap());
            let cells: Vec<_> = (0..table.rows()).map(|row| columns.map(|column| table.cell(row, column))).collect();
            assert_eq!(cells, [["Ann", "Bonn, DE"], ["Bo", ""]], "{saved:?}");
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_for_certain_is_refused_with_its_line() {
        for (saved, cause) in [
            ("", "it needs a row that names the columns"),
            ("name,city\n", "it needs a row that names the columns"),
            ("Our users\n\nname,city\nAnn,Bonn\n", "line 3 has 2 cells, and the first row 1"),
            ("name,city\nAnn,Bonn, DE\n", "line 2 has 3 cells, and the first row 2"),
            ("name,city\nAnn,Bonn\nBo\n", "line 3 has 1 cells, and the first row 2"),
            ("name,city\nAnn,\"Bonn\nBo,Oslo\n", "line 2 has a quote that is never closed"),
        ] {
            assert!(table(saved).unwrap_err().starts_with(cause), "{saved:?}: {:?}", table(saved));
        }
    }

    #[test]
    fn a_column_that_is_missing_or_not_alone_is_refused_and_no_cell_is_shown() {
        let column = |saved, name| table(saved).unwrap().column("user", name).unwrap_err();
        assert!(column("email,name\na,b", Some("emial")).ends_with("did you mean `email`?"));
        assert!(column("a,a\n1,2", Some("a")).contains("several columns named `a`"));
        assert!(column("a,b\n1,2", None).contains("as `{{user.COLUMN}}`"));
        assert!(!column("ann,hunter2\nbo,letmein", Some("password")).contains("hunter2"));
    }
}
