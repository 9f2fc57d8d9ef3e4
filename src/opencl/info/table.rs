//! The macro that turns a table of queries into constants.

/// Each group is a version of OpenCL, and each line a type and the queries that give it. A line
/// of flags or constants also says where their names are.
macro_rules! queries {
    ($table:ident of $subject:ty: $(
        $major:literal, $minor:literal { $($type:ty $([$names:ident])?: $($name:ident)+;)* }
    )*) => {
        $($(queries!(@line $subject, $major, $minor, $type, queries!(@names $($names)?), $($name)+);)*)*
        pub(super) const $table: &[Row] = &[$($($($name.row,)+)*)*];
    };
    (@names) => { &[] };
    (@names $names:ident) => { names::$names };
    (@line $subject:ty, $major:literal, $minor:literal, $type:ty, $names:expr, $($name:ident)+) => {$(
        #[doc = concat!("The query of this name, in OpenCL ", $major, ".", $minor, " and later.")]
        pub const $name: Query<$subject, $type> = Query {
            row: Row {
                name: stringify!($name),
                code: clarray_opencl::driver::codes::$name,
                since: ($major, $minor),
                show: |bytes| <$type>::decode(bytes, $names).map(|value| value.show()),
            },
            decode: |bytes| <$type>::decode(bytes, $names),
            subject: std::marker::PhantomData,
        };
    )+};
}
