//! The syntax tree.

use ptx2gcn_frontend_ptx::parse;

#[test]
fn the_whole_grammar_parses() {
    let (module, bodies) = parse(include_str!("inputs/grammar.ptx")).unwrap();
    let items: String = module.items.iter().map(|item| format!("{item:?}\n")).collect();
    let header = (module.version, module.target, module.address_size);
    insta::assert_snapshot!(format!("{header:?}\n{items}\n{:?}", bodies[0]));
}
