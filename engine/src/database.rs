//! A database that holds ledgers. Without the feature `postgres`, using one is an error.

use std::{path::Path, sync::Arc};

use whyledger_ledger::Store;

use crate::Result;

#[cfg(feature = "postgres")]
#[derive(Clone, Debug)]
pub(crate) struct Database(Arc<whyledger_ledger::Database>);

#[cfg(feature = "postgres")]
impl Database {
    pub fn at(url: &str) -> Self {
        Self(whyledger_ledger::Database::at(url).into())
    }

    pub fn orgs(&self) -> Result<Vec<String>> {
        Ok(self.0.orgs()?)
    }

    pub fn store(&self, org: &str, cache: &Path) -> Result<Arc<dyn Store>> {
        Ok(Arc::new(whyledger_ledger::PostgresStore::open(self.0.clone(), org, cache)?))
    }
}

#[cfg(not(feature = "postgres"))]
#[derive(Clone, Debug)]
pub(crate) struct Database;

#[cfg(not(feature = "postgres"))]
impl Database {
    pub fn at(_: &str) -> Self {
        Self
    }

    pub fn orgs(&self) -> Result<Vec<String>> {
        Err(Self::unsupported())
    }

    pub fn store(&self, _: &str, _: &Path) -> Result<Arc<dyn Store>> {
        Err(Self::unsupported())
    }

    fn unsupported() -> crate::Error {
        crate::Error::Invalid(
            "a postgres:// URL needs the feature \"postgres\" of the crate whyledger".into(),
        )
    }
}
