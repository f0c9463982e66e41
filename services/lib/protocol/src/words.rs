//! Enums whose values are words, spelt once for JSON, OpenAPI, SQL and the command line.

use strum::VariantNames;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::Invalid;

/// Declares an enum with the derives that every enum of words has.
#[macro_export]
macro_rules! words {
    (
        $(#[doc = $doc:literal])+
        $vis:vis enum $name:ident { $($(#[$meta:meta])* $variant:ident = $word:literal,)+ }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        #[derive($crate::strum::Display, $crate::strum::EnumString, $crate::strum::IntoStaticStr)]
        #[derive($crate::strum::VariantArray, $crate::strum::VariantNames)]
        #[strum(crate = "::refold_protocol::strum", const_into_str)]
        #[strum(parse_err_ty = $crate::Invalid, parse_err_fn = $crate::unknown_word::<Self>)]
        $vis enum $name {
            $($(#[$meta])* #[serde(rename = $word)] #[strum(serialize = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = <Self as $crate::strum::VariantArray>::VARIANTS;

            pub const fn as_str(self) -> &'static str {
                self.into_str()
            }
        }

        impl ::utoipa::PartialSchema for $name {
            fn schema() -> ::utoipa::openapi::RefOr<::utoipa::openapi::Schema> {
                $crate::word_schema::<Self>(concat!($($doc),+))
            }
        }

        impl ::utoipa::ToSchema for $name {}
    };
}

pub fn unknown_word<T: VariantNames>(text: &str) -> Invalid {
    Invalid::about("unknown_value", text, &format!("is not one of {}", T::VARIANTS.join(", ")))
}

/// An open string rather than an `enum`, so that generated clients accept later values.
pub fn word_schema<T: VariantNames>(doc: &str) -> RefOr<Schema> {
    let description = format!("{} Today one of `{}`.", doc.trim(), T::VARIANTS.join("`, `"));
    ObjectBuilder::new().schema_type(Type::String).description(Some(description)).examples([T::VARIANTS[0]]).into()
}

/// Lets a [`words!`] enum be bound as text, and read from a text or enum column.
#[macro_export]
macro_rules! sql_words {
    ($($name:ty),+) => {$(
        impl ::sqlx::Type<::sqlx::Postgres> for $name {
            fn type_info() -> ::sqlx::postgres::PgTypeInfo {
                <str as ::sqlx::Type<::sqlx::Postgres>>::type_info()
            }

            fn compatible(_: &::sqlx::postgres::PgTypeInfo) -> bool {
                true
            }
        }

        impl ::sqlx::postgres::PgHasArrayType for $name {
            fn array_type_info() -> ::sqlx::postgres::PgTypeInfo {
                <&str as ::sqlx::postgres::PgHasArrayType>::array_type_info()
            }
        }

        impl ::sqlx::Encode<'_, ::sqlx::Postgres> for $name {
            fn encode_by_ref(
                &self,
                buffer: &mut ::sqlx::postgres::PgArgumentBuffer,
            ) -> ::std::result::Result<::sqlx::encode::IsNull, ::sqlx::error::BoxDynError> {
                <&str as ::sqlx::Encode<::sqlx::Postgres>>::encode(self.as_str(), buffer)
            }
        }

        impl ::sqlx::Decode<'_, ::sqlx::Postgres> for $name {
            fn decode(value: ::sqlx::postgres::PgValueRef<'_>) -> ::std::result::Result<Self,
                ::sqlx::error::BoxDynError> {
                Ok(value.as_str()?.parse()?)
            }
        }
    )+};
}
