"""The names by which frameworks are given a model. The byte filter and the routes share them."""

# By package, the classes and functions whose model is Claude unless another is in sight.
TAKES_ANY_MODEL = {
    "agents": ("LitellmModel",),
    "agno": ("AwsBedrock", "LiteLLM"),
    "claudette": ("Chat", "AsyncChat", "Client", "AsyncClient"),
    "crewai": ("LLM",),
    "deepagents": ("create_deep_agent",),
    "dspy": ("LM",),
    "google": ("LiteLlm",),
    "instructor": ("from_provider",),
    "langchain": ("init_chat_model", "create_agent"),
    "langchain_aws": ("ChatBedrock", "ChatBedrockConverse"),
    "langchain_community": ("BedrockChat", "ChatLiteLLM"),
    "langchain_litellm": ("ChatLiteLLM", "ChatLiteLLMRouter"),
    "langgraph": ("create_react_agent",),
    "llama_index": ("BedrockConverse", "LiteLLM"),
    "pydantic_ai": ("Agent", "BedrockConverseModel"),
    "smolagents": ("LiteLLMModel", "LiteLLMRouterModel", "AmazonBedrockModel"),
    "strands": ("Agent", "BedrockModel", "LiteLLMModel"),
}

# Model classes are named alike everywhere: `ChatAnthropic`, `AnthropicModel`, `Claude`.
CLASS_PREFIXES = "(?:Async|Azure|Bedrock|Chat|Vertex)*"
CLASS_SUFFIXES = (
    "(?:Augmented|Bedrock|Chat|Client|Completion|Foundry|Generator|LLM|Model|MultiModal"
    "|PromptDriver|Service|Vertex)*"
)

# The start of a model's id, after any provider such as `anthropic:` or `us.anthropic.`.
CLAUDE_ID = r"claude-(?:\d|opus|sonnet|haiku|fable|mythos)"
