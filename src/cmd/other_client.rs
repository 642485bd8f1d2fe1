//! What someone is told whose client is none of the harnesses.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command, Error};

pub const RECIPE: &str = "for any other client, start `toolsplint proxy --upstream URL`, and make \
    http://127.0.0.1:7433 the client's base URL. That cannot reach one whose cloud makes its requests, as Cursor's does. \
    See \"Any other client\" in docs/reference/proxy.md";

/// A parser of harnesses' names, whose error for any other name has the recipe.
#[derive(Clone)]
pub struct WithRecipe<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for WithRecipe<P> {
    type Value = P::Value;

    fn parse_ref(&self, command: &Command, argument: Option<&Arg>, name: &OsStr) -> Result<P::Value, Error> {
        self.0.parse_ref(command, argument, name).map_err(|mut error| {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![RECIPE.into()]));
            error
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}
