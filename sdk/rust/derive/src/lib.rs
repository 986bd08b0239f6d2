//! `#[derive(Data)]` for the `wasmr` crate, which documents it.

mod parse;

use parse::{Item, Member, Variant};
use proc_macro::TokenStream;

#[proc_macro_derive(Data, attributes(mr))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    let code = match parse::item(input) {
        Ok(item) => implement(&item),
        Err(why) => format!("compile_error!({why:?});"),
    };
    code.parse().expect("generated code parses")
}

fn implement(item: &Item) -> String {
    let name = &item.name;
    let (generics, borrowed) = match &item.lifetime {
        Some(lifetime) => (format!("<{lifetime}>"), "<'__r>"),
        None => (String::new(), ""),
    };
    let each = |f: &dyn Fn(usize, &Variant) -> String| -> String {
        let variants = item.variants.iter().enumerate();
        variants.map(|(i, variant)| f(i, variant)).collect()
    };
    let tag = |i| item.is_enum.then_some(i);
    let size = each(&|_, variant| size_arm(variant));
    let put = each(&|i, variant| put_arm(variant, tag(i)));
    let (field, get) = if item.is_enum {
        let arms = each(&|i, v| {
            let count = v.members.len() + 1;
            format!("({i}, {count}) => Ok({}),", construct(v))
        });
        let get = format!(
            "let start = *reader;
             match reader.variant()? {{ {arms} _ => Err(start.mismatch(\"a variant of {name}\")) }}"
        );
        ("::wasmr::Field::any()".to_string(), get)
    } else {
        let only = &item.variants[0];
        let fields: String = only.members.iter().map(describe).collect();
        let count = only.members.len();
        let get = format!("reader.tuple({count})?; Ok({})", construct(only));
        (format!("::wasmr::Field::tuple(vec![{fields}])"), get)
    };
    let fast_paths = if item.is_enum { String::new() } else { struct_fast_paths(&item.variants[0]) };
    format!(
        "impl{generics} ::wasmr::Data for {name}{generics} {{
            type At<'__r> = {name}{borrowed};
            fn field() -> ::wasmr::Field {{ {field} }}
            #[inline(always)]
            fn size(value: &Self::At<'_>) -> u64 {{ match value {{ {size} }} }}
            #[inline(always)]
            fn put(value: &Self::At<'_>, encoder: &mut ::wasmr::Encoder) {{ match value {{ {put} }} }}
            #[inline(always)]
            fn get<'__r>(reader: &mut ::wasmr::Reader<'__r>) -> ::wasmr::Result<Self::At<'__r>> {{ {get} }}
            {fast_paths}
        }}"
    )
}

/// The items that read a struct from cells, and that fold by it or into it with no encoding.
fn struct_fast_paths(only: &Variant) -> String {
    let each = |f: &dyn Fn(usize, &str, String) -> String| -> String {
        only.members.iter().enumerate().map(|(i, m)| f(i, &m.name, data(m))).collect()
    };
    let (path, count) = (&only.path, only.members.len());
    let words = each(&|_, _, data| format!("+ {data}::KEY_WORDS"));
    let merges = each(&|_, _, data| format!("&& {data}::MERGES"));
    let all_i64 = each(&|_, _, data| format!("&& {data}::ALL_I64"));
    let cells = each(&|i, name, data| {
        format!("{name}: {data}::cell(_row.cell({i}, {count})).map_err(|e| e.in_field({name:?}))?,")
    });
    let visits = each(&|_, name, data| format!("{data}::visit(&_key.{name}, _visitor);"));
    let merged = each(&|i, name, data| {
        format!("{name}: {data}::merged(&_a.{name}, &_b.{name}, _ops.field({i}), _overflow),")
    });
    format!(
        "const COLUMNS: usize = {count};
         const KEY_WORDS: usize = 0 {words};
         const MERGES: bool = true {merges};
         const ALL_I64: bool = true {all_i64};
         #[inline(always)]
         fn row<'__r>(_row: ::wasmr::Cells) -> ::wasmr::Result<Self::At<'__r>> {{
             Ok({path} {{ {cells} }})
         }}
         #[inline(always)]
         fn visit(_key: &Self::At<'_>, _visitor: &mut impl ::wasmr::KeyVisitor) {{ {visits} }}
         #[inline(always)]
         fn merged<'__r>(_a: &Self::At<'__r>, _b: &Self::At<'__r>, _ops: ::wasmr::Ops, _overflow: &mut i64) -> Self::At<'__r> {{
             {path} {{ {merged} }}
         }}"
    )
}

fn data(member: &Member) -> String {
    format!("<{} as ::wasmr::Data>", member.ty)
}

fn describe(member: &Member) -> String {
    format!("{}::field(){},", data(member), member.options)
}

/// Joins `f` of each member, and of the name that `pattern` binds it to.
fn members(variant: &Variant, f: impl Fn(&Member, String) -> String) -> String {
    let members = variant.members.iter().enumerate();
    members.map(|(i, m)| f(m, format!("__{i}"))).collect()
}

fn pattern(variant: &Variant) -> String {
    let bindings = members(variant, |m, bound| format!("{}: {bound},", m.name));
    format!("{} {{ {bindings} }}", variant.path)
}

fn size_arm(variant: &Variant) -> String {
    let sizes = members(variant, |m, bound| format!("+ {}::size({bound})", data(m)));
    format!("{} => 2 * ::wasmr::Encoder::HEAD {sizes},", pattern(variant))
}

fn put_arm(variant: &Variant, tag: Option<usize>) -> String {
    let count = variant.members.len();
    let head = match tag {
        Some(tag) => format!("encoder.array({count} + 1); encoder.int({tag});"),
        None => format!("encoder.array({count});"),
    };
    let puts = members(variant, |m, bound| format!("{}::put({bound}, encoder);", data(m)));
    format!("{} => {{ {head} {puts} }}", pattern(variant))
}

fn construct(variant: &Variant) -> String {
    let values = members(variant, |m, _| {
        let name = &m.name;
        let get = format!("{}::get(reader)", data(m));
        format!("{name}: {get}.map_err(|e| e.in_field({name:?}))?,")
    });
    format!("{} {{ {values} }}", variant.path)
}
