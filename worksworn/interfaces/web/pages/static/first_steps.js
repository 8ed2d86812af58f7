// The choice of a default agent, on the empty board and in the notice that none is chosen.
import { call } from "./api.js";
import { submitHandlers } from "./forms.js";

submitHandlers.choose_agent = ({ name }) => call("PUT", "/api/default-agent", { name });
