//! What can go wrong.

use ptx2gcn_midend::ir::Location;

/// Why a module gave no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input asks for something that cannot be done. LLVM's own errors are of this kind.
    #[error("{message}")]
    Refused {
        /// Where, if that is known.
        location: Option<Location>,
        /// Why.
        message: String,
    },
    /// The bridge is at fault.
    #[error("{0}")]
    Internal(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn at(location: Location, message: String) -> Self {
        Self::Refused { location: Some(location), message }
    }

    pub(crate) fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<inkwell::builder::BuilderError> for Error {
    fn from(error: inkwell::builder::BuilderError) -> Self {
        Self::internal(error)
    }
}

impl From<inkwell::values::InstructionValueError> for Error {
    fn from(error: inkwell::values::InstructionValueError) -> Self {
        Self::internal(error)
    }
}
