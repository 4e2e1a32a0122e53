// Totals that are no more than numbers. The host declares `combined`.

alias Total = Number;

fn total_of(x: Number) -> Total { return x; }
fn number_of(total: Total) -> Number { return total; }
