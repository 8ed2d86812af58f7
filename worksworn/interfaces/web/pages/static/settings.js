// The forms of the settings page.
import { call } from "./api.js";
import { submitHandlers } from "./forms.js";

submitHandlers.save_settings = (values) => call("PUT", "/api/settings", values);

// The API replaces the whole list, so fetch it first to keep any changes made in another tab.
export async function replaceTemplate({ savedName }, ...others) {
  const { templates } = await call("GET", "/api/templates");
  const at = templates.findIndex((template) => template.name === JSON.parse(savedName ?? "null"));
  templates.splice(at < 0 ? templates.length : at, 1, ...others);
  return call("PUT", "/api/templates", { templates });
}

submitHandlers.save_template = (template, form, options) => replaceTemplate(options, template);
submitHandlers.delete_template = (template, form, options) => replaceTemplate(options);
submitHandlers.restore_templates = () => call("PUT", "/api/templates", { templates: null });
