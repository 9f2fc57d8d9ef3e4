//! Macros that repeat an item over the types that share it.

/// Defines the methods of an `impl` block on both `Array<T>` and `Expr<T>`.
///
/// They are inherent methods and not a trait's, so that they need no import.
macro_rules! on_both {
    (impl<$t:ident: $bound:path> Both<$element:ty> { $($methods:tt)* }) => {
        impl<$t: $bound> $crate::types::Array<$element> { $($methods)* }
        impl<$t: $bound> $crate::types::Expr<$element> { $($methods)* }
    };
    (impl Both<$element:ty> { $($methods:tt)* }) => {
        impl $crate::types::Array<$element> { $($methods)* }
        impl $crate::types::Expr<$element> { $($methods)* }
    };
}

/// Defines the methods of an `impl` block on both `Array<T>` and `ArrayViewMut<T>`.
macro_rules! on_writable {
    (impl<$t:ident: $bound:path> Writable<$element:ty> { $($methods:tt)* }) => {
        impl<$t: $bound> $crate::types::Array<$element> { $($methods)* }
        impl<$t: $bound> $crate::types::ArrayViewMut<'_, $element> { $($methods)* }
    };
}

/// Calls `$each!` with every way to pass an array or expression of `$t`.
macro_rules! for_each_form {
    ($each:ident, $t:ty $(, $extra:tt)*) => {
        $each!($crate::types::Array<$t> $(, $extra)*);
        $each!(&$crate::types::Array<$t> $(, $extra)*);
        $each!($crate::types::Expr<$t> $(, $extra)*);
        $each!(&$crate::types::Expr<$t> $(, $extra)*);
        $each!(&$crate::types::ArrayViewMut<'_, $t> $(, $extra)*);
    };
}

/// Calls `$each!` with the type parameters and the indices of every size of tuple up to eight.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $each!(A 0);
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}

/// Makes a type with an element parameter `Copy` and `Debug`, whatever that parameter is.
macro_rules! handle {
    ($type:ident) => {
        impl<T> Clone for $type<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $type<'_, T> {}

        impl<T> std::fmt::Debug for $type<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}<{}>", stringify!($type), std::any::type_name::<T>())
            }
        }
    };
}
