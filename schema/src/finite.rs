//! Finds NaN and the infinities in any serde value; JSON has no way to write them.

use serde::{Serialize, Serializer, ser};
use serde_json::Error;

pub(crate) fn check(value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
    value.serialize(Finite)
}

struct Finite;

macro_rules! accept {
    ($($method:ident($($argument:ty),*))+) => {
        $(fn $method(self $(, _: $argument)*) -> Result<(), Error> { Ok(()) })+
    };
}

macro_rules! look_inside {
    ($($method:ident($($argument:ty),*))+) => {
        $(fn $method<T: Serialize + ?Sized>(self $(, _: $argument)*, value: &T) -> Result<(), Error> {
            check(value)
        })+
    };
}

macro_rules! open {
    ($($method:ident($($argument:ty),*) -> $compound:ident;)+) => {
        $(type $compound = Self;
        fn $method(self $(, _: $argument)*) -> Result<Self, Error> { Ok(self) })+
    };
}

type Name = &'static str;

impl Serializer for Finite {
    type Ok = ();
    type Error = Error;

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        if number.is_finite() {
            return Ok(());
        }
        Err(ser::Error::custom(format!("the value holds {number}, which JSON cannot express")))
    }

    accept! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    look_inside! {
        serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name)
    }

    open! {
        serialize_seq(Option<usize>) -> SerializeSeq;
        serialize_tuple(usize) -> SerializeTuple;
        serialize_tuple_struct(Name, usize) -> SerializeTupleStruct;
        serialize_tuple_variant(Name, u32, Name, usize) -> SerializeTupleVariant;
        serialize_map(Option<usize>) -> SerializeMap;
        serialize_struct(Name, usize) -> SerializeStruct;
        serialize_struct_variant(Name, u32, Name, usize) -> SerializeStructVariant;
    }
}

macro_rules! compounds {
    ($($compound:ident: $($method:ident($($argument:ty)?))+;)+) => {
        $(impl ser::$compound for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self $(, _: $argument)?, value: &T) -> Result<(), Error> {
                check(value)
            })+

            fn end(self) -> Result<(), Error> { Ok(()) }
        })+
    };
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
