//! What the compiler says about common mistakes. `TRYBUILD=overwrite` renews the snapshots.

#[test]
fn each_mistake_is_explained_where_it_is_made() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
