//! `Data` for numbers, strings and `()`.

use crate::{Cell, Data, Encoder, Field, KeyVisitor, Ops, Reader, Result, Text};

/// Implements `Data` for a type that a fixed vector holds in a word.
macro_rules! scalar {
    (
        $type:ty, $field:expr,
        put |$value:ident, $encoder:ident| $put:expr,
        get |$reader:ident| $get:expr,
        from |$word:ident| $from_word:expr,
        $($more:item)*
    ) => {
        impl Data for $type {
            type At<'a> = $type;

            fn field() -> Field {
                $field
            }
            #[inline(always)]
            fn size(_: &Self) -> u64 {
                Encoder::HEAD
            }
            #[inline(always)]
            fn put(&$value: &Self, $encoder: &mut Encoder) {
                $put
            }
            #[inline(always)]
            fn get<'a>($reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                $get
            }
            #[inline(always)]
            fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
                cell.number::<Self>(|$word| $from_word)
            }
            $($more)*
        }
    };
}

macro_rules! integers {
    ($kind:literal, $put:ident as $wide:ty: $($type:ty = $bits:literal),*) => {$(
        scalar! {
            $type, Field { bits: $bits, ..Field::of($kind) },
            put |n, encoder| encoder.$put(n as $wide),
            get |reader| reader.int(concat!("an integer that fits ", stringify!($type))),
            from |word| <$type>::try_from(word as $wide).ok(),

            const KEY_WORDS: usize = 1;
            const MERGES: bool = true;
            const ALL_I64: bool = <$type>::MIN as i128 == i64::MIN as i128;

            #[inline(always)]
            fn visit(&n: &Self, visitor: &mut impl KeyVisitor) {
                visitor.word(n as u64)
            }
            #[inline(always)]
            fn merged<'a>(a: &Self::At<'a>, b: &Self::At<'a>, ops: Ops, overflow: &mut i64) -> Self::At<'a> {
                ops.apply(*a, *b, |a, b| {
                    let sum = a.wrapping_add(b);
                    *overflow |= match <$type>::MIN {
                        0 => -i64::from(sum < a),
                        _ => ((a ^ sum) & (b ^ sum)) as i64,
                    };
                    sum
                })
            }
        }
    )*};
}

// A usize has 32 bits in a plugin, and few engines take an unsigned column of 64.
integers!("int", int as i64: i8 = 8, i16 = 16, i32 = 32, i64 = 0, isize = 0, usize = 0);
integers!("uint", uint as u64: u8 = 8, u16 = 16, u32 = 32, u64 = 0);

scalar! {
    f64, Field::of("float"),
    put |x, encoder| encoder.float(x),
    get |reader| reader.float(),
    from |word| Some(f64::from_bits(word)),
}

fn narrow(wide: f64) -> Option<f32> {
    Some(wide as f32).filter(|x| x.is_finite() || !wide.is_finite())
}

scalar! {
    f32, Field { bits: 32, ..Field::of("float") },
    put |x, encoder| encoder.float32(x),
    get |reader| {
        let start = *reader;
        narrow(reader.float()?).ok_or_else(|| start.mismatch("a number that fits f32"))
    },
    from |word| narrow(f64::from_bits(word)),
}

scalar! {
    bool, Field::of("bool"),
    put |b, encoder| encoder.bool(b),
    get |reader| reader.bool(),
    from |word| Some(word != 0),

    const KEY_WORDS: usize = 1;

    #[inline(always)]
    fn visit(&b: &Self, visitor: &mut impl KeyVisitor) {
        visitor.word(b.into())
    }
}

impl Data for () {
    type At<'a> = ();
    const KEY_WORDS: usize = 0;
    const MERGES: bool = true;

    fn field() -> Field {
        Field::of("nil")
    }
    #[inline(always)]
    fn size(_: &()) -> u64 {
        1
    }
    #[inline(always)]
    fn put(_: &(), encoder: &mut Encoder) {
        encoder.nil()
    }
    #[inline(always)]
    fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
        if !reader.nil() {
            *reader = reader.past(1);
        }
        Ok(())
    }
    #[inline(always)]
    fn cell<'a>(_: Cell) -> Result<Self::At<'a>> {
        Ok(())
    }
    #[inline(always)]
    fn merged<'a>(_: &Self::At<'a>, _: &Self::At<'a>, _: Ops, _: &mut i64) -> Self::At<'a> {}
}

macro_rules! string {
    ($type:ty, $at:ty, $kind:literal, |$bytes:ident| $make:expr) => {
        impl Data for $type {
            type At<'a> = $at;
            const KEY_WORDS: usize = 2;

            fn field() -> Field {
                Field::of($kind)
            }
            #[inline(always)]
            fn size(value: &Self::At<'_>) -> u64 {
                Encoder::HEAD + value.len() as u64
            }
            #[inline(always)]
            fn put(value: &Self::At<'_>, encoder: &mut Encoder) {
                encoder.string((**value).as_ref())
            }
            #[inline(always)]
            fn get<'a>(reader: &mut Reader<'a>) -> Result<Self::At<'a>> {
                let $bytes = reader.bytes()?;
                Ok($make)
            }
            #[inline(always)]
            fn cell<'a>(cell: Cell) -> Result<Self::At<'a>> {
                let $bytes = cell.bytes();
                Ok($make)
            }
            #[inline(always)]
            fn visit(value: &Self::At<'_>, visitor: &mut impl KeyVisitor) {
                visitor.string((**value).as_ref())
            }
        }
    };
}

string!(&[u8], &'a [u8], "bytes", |bytes| bytes);
string!(&Text, &'a Text, "string", |bytes| Text::new(bytes));
string!(Box<Text>, Box<Text>, "string", |bytes| Text::new(bytes).to_owned());
string!(&str, &'a str, "string", |bytes| Text::new(bytes).to_str()?);
string!(String, String, "string", |bytes| Text::new(bytes).to_str()?.to_owned());
