//! Turns a web page into Markdown, without its navigation and scripts.

use std::cell::Cell;

use countersign_workspace::{Context, Result, fail};
use dom_query::{Document, NodeId};
use dom_smoothie::{Config, Readability};
use htmd::{
    HtmlToMarkdown,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use html5ever::{ParseOpts, tendril::TendrilSink, tree_builder::Tracer};

/// A page's content as Markdown, under its title. Links may stay relative to the page's `url`.
pub fn html_to_markdown(html: &str, url: Option<&str>) -> Result<String> {
    let page = parse(html)?;
    page.select("script, style, noscript, template, svg, iframe, nav, img[src^='data:']").remove();
    page.select("a[title]").remove_attr("title");
    let title = page.select_single("title").text();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let main = page.select("main, [role=main]");
    let content = if main.length() == 1 {
        main.html().to_string()
    } else {
        let body = page.select_single("body").html().to_string();
        article(page, url).unwrap_or(body)
    };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(2 * DEPTH_LIMIT),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let markdown = converter.convert(&*content).context("cannot turn the page into Markdown")?;
    if title.is_empty() || markdown.starts_with("# ") {
        return Ok(markdown);
    }
    Ok(format!("# {title}\n\n{markdown}"))
}

/// Guesses the content of a page that does not mark it. The guess is made for prose, and on a
/// reference page it drops too much, so it counts only if most text and all code blocks survive.
fn article(page: Document, url: Option<&str>) -> Option<String> {
    let letters = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    let length = letters(&page.select_single("body").text());
    let code_blocks = page.select("pre").length();
    // Classes name the language of a code block.
    let config = Config { keep_classes: true, ..Config::default() };
    let found = Readability::with_document(page, url, Some(config)).ok()?.parse().ok()?;
    let is_whole = letters(&found.text_content) * 3 >= length * 2
        && found.content.matches("<pre").count() >= code_blocks;
    is_whole.then(|| found.content.to_string())
}

/// Parsing takes time by the square of the depth, and conversion recurses.
const DEPTH_LIMIT: usize = 200;

/// Parses piece by piece, to stop as soon as the page is too deep.
fn parse(mut html: &str) -> Result<Document> {
    let mut parser = html5ever::parse_document(Document::default(), ParseOpts::default());
    while !html.is_empty() {
        let (piece, rest) = html.split_at(html.floor_char_boundary(256));
        parser.process(piece.into());
        html = rest;
        let open = OpenElements::default();
        parser.tokenizer.sink.trace_handles(&open);
        if open.0.get() > DEPTH_LIMIT {
            fail!("the page's elements are nested more than {DEPTH_LIMIT} deep");
        }
    }
    Ok(parser.finish())
}

#[derive(Default)]
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::html_to_markdown;

    #[test]
    fn an_article_keeps_its_code_and_links_and_loses_the_page_around_it() {
        let prose = "<p>This sentence, like the others, is here to make an article.</p>".repeat(12);
        let html = format!(
            "\u{feff}<title>Guide</title><script>track()</script><nav>Pricing</nav><article>{prose}\
             <p>See <a href='../api'>the API</a> for more.</p>\
             <pre><code class='language-rust'>if a &lt; b {{\n    go();\n}}</code></pre></article>\
             <footer>Cookies</footer>"
        );
        let text = html_to_markdown(&html, Some("https://example.com/docs/guide")).unwrap();
        assert!(text.starts_with("# Guide\n\nThis sentence"), "{text}");
        let end = "See [the API](https://example.com/api) for more.\n\n\
                   ```rust\nif a < b {\n    go();\n}\n```";
        assert!(text.ends_with(end), "{text}");
    }

    #[test]
    fn a_page_that_is_no_article_is_kept_whole() {
        let links: String = (0..40).map(|n| format!("<li><a href='f{n}'>item{n}</a>")).collect();
        let intro = "This crate does a thing, and does it well. ".repeat(13);
        let html = format!("<div><p>{intro}</p></div><div><ul>{links}{links}</ul></div>");
        let text = html_to_markdown(&html, None).unwrap();
        assert!(text.contains("does it well") && text.contains("- [item39](f39)"), "{text}");
        assert_eq!(html_to_markdown("", None).unwrap(), "");
    }

    #[test]
    fn a_reference_page_keeps_its_signatures() {
        let prose = "<p>Opens a file for reading, and fails if there is none.</p>".repeat(12);
        let html = format!(
            "<div>Menu</div><main><h4 class='code-header'>fn <a href='#open' title='x'>open</a>()\
             </h4><div>{prose}</div></main>"
        );
        let text = html_to_markdown(&html, None).unwrap();
        assert!(text.starts_with("#### fn [open](#open)()\n\nOpens a file"), "{text}");
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let nested =
            |depth| html_to_markdown(&format!("{}deep", "<blockquote>".repeat(depth)), None);
        assert!(nested(190).unwrap().ends_with("> deep"));
        assert!(nested(400_000).unwrap_err().cause.contains("more than 200 deep"));
    }
}
