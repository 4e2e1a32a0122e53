// c − a·b
fn less_product(c: Number, a: Number, b: Number) -> Number { return minus(c, times(a, b)); }
