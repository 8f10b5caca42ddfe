//! The console's pages, and the explanation that an export writes with the same parts. The template
//! crate escapes all that is put into a page, and nothing here opts out of that for a record's text.

pub mod audit;
pub mod compare;
pub mod datasets;
mod diagram;
pub mod explanation;
mod fold;
pub mod frames;
pub mod home;
mod kinds;
pub mod lineage;
pub mod links;
mod page;
mod parts;
pub mod picture;
pub mod producers;
pub mod record;
mod value;

pub use self::page::{ASSETS, Asset, Page, Section, Visitor, problem, sign_in};

/// The most records in one page of a list.
pub const ROWS: usize = 50;
