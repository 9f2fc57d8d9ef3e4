//! Macros that repeat an item over the types that share it.

/// Defines the methods of an `impl` block on both `Array<T>` and `Expr<T>`.
///
/// They are inherent methods and not a trait's, so that they need no import.
macro_rules! on_both {
    (impl<$t:ident: $bound:path> Both<$element:ty> { $($methods:tt)* }) => {
        impl<$t: $bound> $crate::array::Array<$element> { $($methods)* }
        impl<$t: $bound> $crate::expr::Expr<$element> { $($methods)* }
    };
    (impl Both<$element:ty> { $($methods:tt)* }) => {
        impl $crate::array::Array<$element> { $($methods)* }
        impl $crate::expr::Expr<$element> { $($methods)* }
    };
}

/// Defines the methods of an `impl` block on both `Array<T>` and `ArrayViewMut<T>`.
macro_rules! on_writable {
    (impl<$t:ident: $bound:path> Writable<$element:ty> { $($methods:tt)* }) => {
        impl<$t: $bound> $crate::array::Array<$element> { $($methods)* }
        impl<$t: $bound> $crate::array::ArrayViewMut<'_, $element> { $($methods)* }
    };
}

/// Calls `$each!` with every way to pass an array or expression of `$t`.
macro_rules! for_each_form {
    ($each:ident, $t:ty $(, $extra:tt)*) => {
        $each!($crate::array::Array<$t> $(, $extra)*);
        $each!(&$crate::array::Array<$t> $(, $extra)*);
        $each!($crate::expr::Expr<$t> $(, $extra)*);
        $each!(&$crate::expr::Expr<$t> $(, $extra)*);
        $each!(&$crate::array::ArrayViewMut<'_, $t> $(, $extra)*);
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
