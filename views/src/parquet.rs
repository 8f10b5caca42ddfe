//! Records and their edges as Parquet tables, for DuckDB or Spark. Memory holds one row group.

use std::{io, sync::Arc};

use parquet::{
    basic::Compression,
    column::writer::ColumnWriter,
    data_type::ByteArray,
    errors::Result,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};
use whyledger_schema::{BodyState, RecordRef, json, time};

const GROUP_BYTES: usize = 32 << 20;

/// Which table is written.
#[derive(Clone, Copy)]
pub enum Table {
    /// A row for each record. Parts of the body are JSON text, and null where it is erased or hidden.
    Records,
    /// A row for each parent of each record.
    Edges,
}

impl Table {
    fn schema(self) -> &'static str {
        match self {
            Self::Records => "message records {
                optional int64 seq; optional binary id (STRING); optional binary kind (STRING);
                optional binary value (STRING); optional double confidence; optional binary produced_by (STRING);
                optional int64 produced_at (TIMESTAMP_MICROS); optional binary rationale (STRING);
                optional binary details (STRING); optional binary subjects (STRING); optional binary labels (STRING);
                optional binary visibility (STRING); optional binary body (STRING); optional binary superseded_by (STRING);
                optional int64 recorded_at (TIMESTAMP_MICROS); optional binary hash (STRING); }",
            Self::Edges => "message edges {
                optional binary child (STRING); optional binary parent (STRING);
                optional boolean supersedes; optional boolean late; optional boolean inferred; }",
        }
    }
}

#[derive(Clone, Copy)]
enum Cell<'a> {
    Null,
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    fn text(text: &'a str) -> Self {
        if text.is_empty() { Self::Null } else { Self::Text(text) }
    }

    fn time(text: Option<&str>) -> Self {
        text.and_then(time::micros).map_or(Self::Null, Self::Integer)
    }
}

/// One column of a row group. Only the values of its own type are used.
#[derive(Clone, Default)]
struct Column {
    /// 1 for each row that has a value, and 0 for the others.
    levels: Vec<i16>,
    flags: Vec<bool>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    text: Vec<u8>,
    text_lengths: Vec<usize>,
}

impl Column {
    fn write(self, writer: &mut ColumnWriter<'_>) -> Result<usize> {
        let levels = Some(&self.levels[..]);
        match writer {
            ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&self.flags, levels, None),
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&self.integers, levels, None)
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                writer.write_batch(&self.reals, levels, None)
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                let (all, mut end) = (ByteArray::from(self.text), 0);
                let next = |length: &usize| {
                    end += length;
                    all.slice(end - length, *length)
                };
                writer.write_batch(
                    &Vec::from_iter(self.text_lengths.iter().map(next)),
                    levels,
                    None,
                )
            }
            _ => unreachable!("the schemas have no other types"),
        }
    }
}

/// Appends one table's bytes.
pub struct Writer {
    table: Table,
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    group_bytes: usize,
}

impl Writer {
    /// Starts a table.
    pub fn new(table: Table) -> io::Result<Self> {
        let schema = Arc::new(parse_message_type(table.schema())?);
        let (columns, properties) = (
            vec![Column::default(); schema.get_fields().len()],
            WriterProperties::builder().set_compression(Compression::SNAPPY),
        );
        let file = SerializedFileWriter::new(Vec::new(), schema, properties.build().into())?;
        Ok(Self { table, file, columns, group_bytes: 0 })
    }

    /// Adds a record's rows, and appends a row group to `out` when one is full.
    pub fn record(&mut self, record: &RecordRef<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let (header, body, stamp) = (&record.stated.header, &record.body, &record.stamp);
        match self.table {
            Table::Records => self.row(&[
                Cell::Integer(stamp.seq as i64),
                Cell::Text(header.id),
                Cell::Text(header.kind),
                Cell::text(body.value),
                header.confidence.map_or(Cell::Null, Cell::Real),
                Cell::Text(header.producer),
                Cell::time(header.produced_at),
                Cell::text(&json::text(body.rationale).unwrap_or_default()),
                Cell::text(body.details),
                Cell::text(body.subjects),
                Cell::text(body.labels),
                Cell::Text(stamp.level.name()),
                Cell::Text(match stamp.body {
                    BodyState::Present(_) => "present",
                    BodyState::Erased => "erased",
                    BodyState::Hidden => "hidden",
                }),
                Cell::text(record.successor.unwrap_or_default()),
                Cell::time(Some(record.recorded_at)),
                Cell::Text(&stamp.hash.to_string()),
            ]),
            Table::Edges => {
                let inferred = std::collections::HashSet::<_>::from_iter(record.inferred_parents);
                for (parents, is_late) in
                    [(record.stated.parents, false), (record.late_parents, true)]
                {
                    for parent in parents {
                        let flags = [
                            record.stated.supersedes == Some(parent),
                            is_late,
                            inferred.contains(parent),
                        ]
                        .map(Cell::Flag);
                        self.row(&[
                            Cell::Text(header.id),
                            Cell::Text(parent),
                            flags[0],
                            flags[1],
                            flags[2],
                        ]);
                    }
                }
            }
        }
        if self.group_bytes >= GROUP_BYTES {
            self.write_group()?;
            out.append(self.file.inner_mut());
        }
        Ok(())
    }

    fn row(&mut self, cells: &[Cell<'_>]) {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.levels.push(i16::from(!matches!(cell, Cell::Null)));
            self.group_bytes += 8;
            match *cell {
                Cell::Null => {}
                Cell::Flag(flag) => column.flags.push(flag),
                Cell::Integer(integer) => column.integers.push(integer),
                Cell::Real(real) => column.reals.push(real),
                Cell::Text(text) => {
                    column.text.extend_from_slice(text.as_bytes());
                    column.text_lengths.push(text.len());
                    self.group_bytes += text.len();
                }
            }
        }
    }

    fn write_group(&mut self) -> Result<()> {
        let (mut group, mut columns) = (self.file.next_row_group()?, self.columns.iter_mut());
        while let Some((mut writer, column)) = group.next_column()?.zip(columns.next()) {
            std::mem::take(column).write(writer.untyped())?;
            writer.close()?;
        }
        self.group_bytes = 0;
        group.close().map(drop)
    }

    /// Appends the rest.
    pub fn finish(mut self, out: &mut Vec<u8>) -> io::Result<()> {
        if self.group_bytes > 0 {
            self.write_group()?;
        }
        out.append(&mut self.file.into_inner()?);
        Ok(())
    }
}
