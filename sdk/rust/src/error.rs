use std::fmt;

/// What mappers and reducers return.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why a record or a group is bad.
///
/// The host fails the job and shows the record, or sets it aside under `--skip-bad-records`.
/// `?` makes an `Error` of any standard error, and `.into()` of a string.
///
/// ```
/// # use wasmr as mr;
/// fn age(text: &str) -> mr::Result<u8> {
///     match text.parse()? {
///         age @ 0..=130 => Ok(age),
///         age => Err(format!("nobody is {age}").into()),
///     }
/// }
/// assert_eq!(age("200").unwrap_err().message(), "nobody is 200");
/// ```
#[derive(Debug)]
#[allow(clippy::box_collection)] // one word wide, so that a `Result` stays in a register
pub struct Error(Box<String>);

impl Error {
    /// The reason, as the host shows it.
    pub fn message(&self) -> &str {
        &self.0
    }

    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn in_field(self, name: &str) -> Error {
        format!("field {name}: {}", self.0).into()
    }
}

// `Error` has no `Display` of its own, which is what lets this cover both errors and strings.
impl<E: fmt::Display> From<E> for Error {
    #[cold]
    #[inline(never)]
    fn from(why: E) -> Error {
        Error(Box::new(why.to_string()))
    }
}
