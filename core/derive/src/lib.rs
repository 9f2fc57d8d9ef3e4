//! Internals of `clarray`: `#[derive(Element)]`. Depend on that crate, since this one may change in
//! any release.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Fields, Member, Meta, Token, parse_macro_input, parse_quote};

/// Lets arrays hold a `#[repr(C)]` struct whose fields are elements, other such structs included.
///
/// It also defines a struct with `Val` added to the name, whose fields are traced values. In a
/// closure, a value of the struct has those fields, and one is made from them with `.into()`.
///
/// A struct holds at most 64 primitive values. Kernels can give each of them any value, so do not
/// derive this for a type whose fields must keep an invariant.
#[proc_macro_derive(Element)]
pub fn derive_element(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(input).unwrap_or_else(Error::into_compile_error).into()
}

/// The fields of a struct that has C's layout.
fn checked_fields(input: &DeriveInput) -> syn::Result<Fields> {
    let refuse = |reason| Err(Error::new_spanned(&input.ident, reason));
    let Data::Struct(data) = &input.data else {
        return refuse("only a struct can be an element; store an enum as an integer");
    };
    let mut layout = Vec::new();
    for repr in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        layout.extend(repr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
    }
    let has = |word| layout.iter().any(|meta| meta.path().is_ident(word));
    if has("packed") {
        refuse("an element cannot be packed, because devices need each field aligned")
    } else if !has("C") && !has("transparent") {
        refuse("an element needs `#[repr(C)]`, so that its layout is fixed")
    } else if data.fields.is_empty() {
        refuse("an element needs at least one field")
    } else {
        Ok(data.fields.clone())
    }
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let fields = checked_fields(&input)?;
    let members: Vec<Member> = fields.members().collect();
    let types: Vec<&syn::Type> = fields.iter().map(|field| &field.ty).collect();
    let names = members.iter().map(|member| match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(number) => number.index.to_string(),
    });
    let numbers = 0..members.len();

    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::clarray::Element));
    }
    let mut traced = input.generics.clone();
    traced.params.insert(0, parse_quote!('k));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let (traced_generics, traced_arguments, _) = traced.split_for_impl();

    let (name, visibility) = (&input.ident, &input.vis);
    let (text, twin) = (name.unraw().to_string(), format_ident!("{name}Val"));
    let twin_doc = format!("The fields of a [`{text}`] inside a kernel closure.");
    let mut twin_fields = fields.clone();
    for field in &mut twin_fields {
        let ty = &field.ty;
        field.ty = parse_quote!(::clarray::kernel::Val<'k, #ty>);
        field.attrs.retain(|attribute| attribute.path().is_ident("doc"));
    }
    let twin_body = match twin_fields {
        Fields::Named(fields) => quote!(#bounds #fields),
        fields => [fields.to_token_stream(), quote!(#bounds;)].into_iter().collect(),
    };

    Ok(quote! {
        // SAFETY: the compiler gives the size and the offsets, and each field is an element.
        #[automatically_derived]
        unsafe impl #generics ::clarray::__derive::Described for #name #arguments #bounds {
            const DESCRIPTION: ::clarray::__derive::DType =
                ::clarray::__derive::DType::Struct(&::clarray::__derive::Record::new(
                    #text,
                    ::core::mem::size_of::<Self>(),
                    &[#(::clarray::__derive::Member {
                        name: #names,
                        dtype: <#types as ::clarray::Element>::DTYPE,
                        offset: ::core::mem::offset_of!(Self, #members),
                    }),*],
                ));
        }

        #[doc = #twin_doc]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[allow(dead_code, missing_docs, missing_debug_implementations, non_camel_case_types, reason = "the user has not written it")]
        #visibility struct #twin #traced_generics #twin_body

        #[automatically_derived]
        impl #generics ::clarray::Element for #name #arguments #bounds {}

        #[automatically_derived]
        impl #generics ::clarray::kernel::Struct for #name #arguments #bounds {
            type Fields<'k> = #twin #traced_arguments;

            fn split(whole: ::clarray::kernel::Val<'_, Self>) -> Self::Fields<'_> {
                #twin { #(#members: ::clarray::__derive::member(whole, #numbers)),* }
            }
        }

        #[automatically_derived]
        impl #traced_generics ::core::convert::From<#twin #traced_arguments>
            for ::clarray::kernel::Val<'k, #name #arguments> #bounds
        {
            fn from(fields: #twin #traced_arguments) -> Self {
                ::clarray::__derive::join(&[#(::core::convert::From::from(fields.#members)),*])
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_without_a_layout_for_devices_is_refused_with_the_reason() {
        let cases: [(DeriveInput, &str); 4] = [
            (parse_quote! { struct A { x: f32 } }, "needs `#[repr(C)]`"),
            (parse_quote! { #[repr(C, packed(2))] struct A { x: f32 } }, "cannot be packed"),
            (parse_quote! { #[repr(C)] struct A; }, "at least one field"),
            (parse_quote! { #[repr(C)] enum A { B } }, "only a struct"),
        ];
        for (input, reason) in cases {
            let error = expand(input).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
