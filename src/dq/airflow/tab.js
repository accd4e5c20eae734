// Frames the report. Airflow's own frame lets no link leave it, and ignores the tab's button.
//
// Airflow's router alone keeps the history, and each of its entries gets a new frame. The steps
// that a frame takes by itself are lost to Back once the frame is gone, as after a reload.
const { createElement } = globalThis.React;
const { useLocation, useNavigate } = globalThis.ReactRouterDOM;

const TAB = "/plugin/data-quality";
const report = new URL(".", import.meta.url);
const scrolledTo = new Map();

function logIn(link) {
  const login = new URL(link.href);
  login.searchParams.set("next", location.pathname + location.hash);
  location.replace(login);
}

function followLinks(page, navigate) {
  page.addEventListener("click", (click) => {
    const link = click.target.closest("a[href]");
    const opensElsewhere = link?.target || click.ctrlKey || click.metaKey || click.shiftKey || click.altKey;
    if (opensElsewhere || !link?.href.startsWith(report.href)) return;
    click.preventDefault();
    navigate(TAB + link.pathname + link.hash);
  });
}

function keepScroll(page, entry) {
  if (scrolledTo.has(entry)) page.scrollTo(0, scrolledTo.get(entry));
  page.addEventListener("scroll", () => scrolledTo.set(entry, page.scrollY));
}

globalThis.AirflowPlugin = function DataQuality() {
  const { key, pathname, hash } = useLocation();
  const navigate = useNavigate();
  const asked = pathname.slice(TAB.length);
  const src = asked.startsWith(report.pathname) ? asked + hash : report.pathname;
  // Addresses that are typed in all have the same key.
  const entry = key + src;
  return createElement("iframe", {
    key: entry,
    title: "Data quality",
    src,
    sandbox: "allow-same-origin allow-top-navigation-by-user-activation allow-popups allow-popups-to-escape-sandbox",
    style: { border: "none", display: "block", height: "100%", width: "100%" },
    onLoad({ target: { contentWindow: page } }) {
      const login = page.document.querySelector("a.login");
      if (login) return logIn(login);
      followLinks(page, navigate);
      keepScroll(page, entry);
      // The keyboard's focus went with the last frame.
      page.focus();
    },
  });
};
