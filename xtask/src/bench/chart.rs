//! The comparison as a bar chart in SVG.

use super::comparison::Figures;

const BARS_START: f64 = 210.0;
const MAX_BAR_WIDTH: f64 = 380.0;
const ROW: usize = 26;

pub(super) fn draw(figures: &Figures) -> String {
    let install = [
        ("Plugwright", figures.install),
        ("cp -a and sync", figures.copy),
        ("Codex", figures.codex_install),
    ];
    let load = [
        ("Plugwright", figures.load),
        ("Plugwright, no inventory", figures.load_without_inventory),
        ("Codex", figures.codex_load),
    ];
    let install = panel(&format!("Install {} plugins", figures.plugins), &install, 28);
    let load = panel("Load them", &load, 28 + 5 * ROW);
    let height = 10 * ROW;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"680\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"14\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{install}{load}</svg>\n"
    )
}

/// Bars on a linear scale of the panel's own.
fn panel(title: &str, bars: &[(&str, f64)], top: usize) -> String {
    let longest = bars.iter().map(|(_, seconds)| *seconds).fold(f64::EPSILON, f64::max);
    let mut svg = format!("<text x=\"16\" y=\"{top}\" font-weight=\"bold\">{title}</text>\n");
    for (row, (label, seconds)) in (1..).zip(bars) {
        let y = top + row * ROW;
        let width = (seconds / longest * MAX_BAR_WIDTH).max(1.0);
        let colour = if label.starts_with("Plugwright") { "#1f6feb" } else { "#8c959f" };
        let time = if *seconds < 1.0 {
            format!("{:.0} ms", seconds * 1e3)
        } else {
            format!("{seconds:.1} s")
        };
        svg += &format!(
            "<text x=\"16\" y=\"{y}\">{label}</text>\
             <rect x=\"{BARS_START}\" y=\"{}\" width=\"{width:.1}\" height=\"18\" fill=\"{colour}\"/>\
             <text x=\"{:.1}\" y=\"{y}\">{time}</text>\n",
            y - 14,
            BARS_START + width + 8.0,
        );
    }
    svg
}
