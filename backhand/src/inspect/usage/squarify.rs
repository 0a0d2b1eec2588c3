//! The squarified layout of Bruls, Huizing and van Wijk.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn area(&self) -> f64 {
        self.width * self.height
    }

    fn transposed(self) -> Self {
        Self { x: self.y, y: self.x, width: self.height, height: self.width }
    }
}

/// Divides `free` in proportion to positive weights, best given in descending order.
pub(super) fn squarify(weights: &[u64], mut free: Rect) -> Vec<Rect> {
    let scale = free.area() / weights.iter().map(|weight| *weight as f64).sum::<f64>();
    let areas: Vec<f64> = weights.iter().map(|weight| *weight as f64 * scale).collect();
    let mut rects = Vec::with_capacity(areas.len());
    while let rest @ [_, ..] = &areas[rects.len()..] {
        // Each row stands along the shorter side, which is made the left one.
        let is_tall = free.height > free.width;
        let turn = |rect: Rect| if is_tall { rect.transposed() } else { rect };
        let space = turn(free);
        let row = &rest[..row_len(rest, space.height)];
        let width = row.iter().sum::<f64>() / space.height;
        let mut y = space.y;
        for area in row {
            rects.push(turn(Rect { x: space.x, y, width, height: area / width }));
            y += area / width;
        }
        free = turn(Rect { x: space.x + width, width: space.width - width, ..space });
    }
    rects
}

/// A row grows for as long as its most elongated member gets closer to a square.
fn row_len(areas: &[f64], side: f64) -> usize {
    let mut sum = 0.0;
    let mut least = f64::MAX;
    let mut most = 0_f64;
    let mut best = f64::INFINITY;
    let improves = |area: &&f64| {
        (sum, least, most) = (sum + **area, least.min(**area), most.max(**area));
        let square = (sum / side) * (sum / side);
        let worst = (most / square).max(square / least);
        worst <= std::mem::replace(&mut best, worst)
    };
    areas.iter().take_while(improves).count().max(1)
}

#[test]
fn the_papers_example_is_laid_out_as_printed() {
    let rects = squarify(&[6, 6, 4, 3, 2, 2, 1], Rect { x: 0.0, y: 0.0, width: 6.0, height: 4.0 });
    let shown: Vec<_> = rects
        .iter()
        .map(|it| format!("{:.1},{:.1} {:.1}x{:.1}", it.x, it.y, it.width, it.height))
        .collect();
    let expected = "0.0,0.0 3.0x2.0|0.0,2.0 3.0x2.0|3.0,0.0 1.7x2.3|4.7,0.0 1.3x2.3|\
        3.0,2.3 1.2x1.7|4.2,2.3 1.2x1.7|5.4,2.3 0.6x1.7";
    assert_eq!(shown.join("|"), expected);
}
