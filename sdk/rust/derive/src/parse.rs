//! Just enough of Rust's grammar to list the members of a struct or an enum.

use proc_macro::{Delimiter, TokenStream, TokenTree};

type Result<T> = std::result::Result<T, String>;

/// A struct counts as an enum of one variant.
pub struct Item {
    pub name: String,
    pub lifetime: Option<String>,
    pub is_enum: bool,
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub path: String,
    pub members: Vec<Member>,
}

pub struct Member {
    /// An identifier, or a position.
    pub name: String,
    pub ty: String,
    /// Calls to make on the member's `Field`.
    pub options: String,
}

pub fn item(input: TokenStream) -> Result<Item> {
    let tokens: Vec<_> = input.into_iter().collect();
    let (_, tokens) = attributes(&tokens);
    let (is_enum, name, mut rest) = match tokens {
        [kind, name, rest @ ..] if is(kind, "struct") || is(kind, "enum") => {
            (is(kind, "enum"), name.to_string(), rest)
        }
        _ => return Err("only a struct or an enum can derive Data".into()),
    };
    let mut lifetime = None;
    if rest.first().is_some_and(|t| is(t, "<")) {
        match rest {
            [_, quote, name, close, after @ ..] if is(quote, "'") && is(close, ">") => {
                (lifetime, rest) = (Some(format!("'{name}")), after);
            }
            _ => return Err("a Data type may have one lifetime, and no other parameter".into()),
        }
    }
    let variants = match rest {
        [TokenTree::Group(body)] if is_enum => {
            let parts = split(body.stream(), false);
            let variants = parts.iter().map(|tokens| {
                let (_, tokens) = attributes(tokens);
                variant(format!("{name}::{}", tokens[0]), tokens.get(1))
            });
            variants.collect::<Result<_>>()?
        }
        [first, ..] if !is(first, "where") => vec![variant(name.clone(), Some(first))?],
        _ => return Err("a Data type cannot have a where clause".into()),
    };
    Ok(Item { name, lifetime, is_enum, variants })
}

fn variant(path: String, body: Option<&TokenTree>) -> Result<Variant> {
    let mut members = Vec::new();
    if let Some(TokenTree::Group(body)) = body {
        for (position, tokens) in split(body.stream(), true).iter().enumerate() {
            let (declared, tokens) = attributes(tokens);
            let (name, ty, mut options) = match tokens {
                [name, _colon, ty @ ..] if body.delimiter() == Delimiter::Brace => {
                    let name = name.to_string();
                    let options = format!(".name({:?})", name.trim_start_matches("r#"));
                    (name, ty, options)
                }
                ty => (position.to_string(), ty, String::new()),
            };
            for tokens in declared {
                options += &option(&tokens)?;
            }
            let ty = TokenStream::from_iter(ty.iter().cloned()).to_string();
            members.push(Member { name, ty, options });
        }
    }
    Ok(Variant { path, members })
}

fn option(tokens: &[TokenTree]) -> Result<String> {
    match tokens {
        [key] if ["group", "desc", "uuid", "json"].iter().any(|word| is(key, word)) => Ok(format!(".{key}()")),
        [key, equals, value] if is(equals, "=") && ["name", "scale", "precision", "layout"].iter().any(|word| is(key, word)) => {
            Ok(format!(".{key}({value})"))
        }
        _ => Err("#[mr(...)] takes group, desc, uuid, json, name = \"...\", layout = \"...\", scale = N and precision = N".into()),
    }
}

/// Returns the options in leading `#[mr(...)]` attributes, and what follows any visibility.
fn attributes(mut tokens: &[TokenTree]) -> (Vec<Vec<TokenTree>>, &[TokenTree]) {
    let mut options = Vec::new();
    while let [hash, TokenTree::Group(attribute), rest @ ..] = tokens
        && is(hash, "#")
    {
        let inner: Vec<_> = attribute.stream().into_iter().collect();
        if let [name, TokenTree::Group(list)] = &inner[..]
            && is(name, "mr")
        {
            options.extend(split(list.stream(), false));
        }
        tokens = rest;
    }
    let rest = match tokens {
        [first, TokenTree::Group(scope), rest @ ..] if is(first, "pub") && is_scope(scope) => rest,
        [first, rest @ ..] if is(first, "pub") => rest,
        rest => rest,
    };
    (options, rest)
}

/// Tells `pub(crate) T` from `pub (A, B)`.
fn is_scope(group: &proc_macro::Group) -> bool {
    let first = group.stream().into_iter().next();
    first.is_some_and(|t| ["crate", "super", "self", "in"].iter().any(|word| is(&t, word)))
}

/// Splits at commas; among `types`, not at those inside angle brackets.
fn split(stream: TokenStream, types: bool) -> Vec<Vec<TokenTree>> {
    let (mut parts, mut part, mut depth) = (Vec::new(), Vec::new(), 0);
    for token in stream {
        if types {
            depth += i32::from(is(&token, "<")) - i32::from(is(&token, ">"));
        }
        if depth == 0 && is(&token, ",") {
            parts.push(std::mem::take(&mut part));
        } else {
            part.push(token);
        }
    }
    parts.extend((!part.is_empty()).then_some(part));
    parts
}

fn is(token: &TokenTree, text: &str) -> bool {
    token.to_string() == text
}
