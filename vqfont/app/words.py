"""Everything that the page says, in English and Simplified Chinese."""

LANGUAGES = ("English", "简体中文")
SAMPLE = "春眠不觉晓，处处闻啼鸟。"
PARAGRAPH = (
    "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"
    "空山新雨后，天气晚来秋。明月松间照，清泉石上流。\nThe quick brown fox, 0123456789."
)

WORDS = {
    "title": (
        "# vqfont\nMake a whole Chinese font from a few of its glyphs. Your files stay on this computer.",
        "# vqfont\n用少量字形生成一整套中文字体。你的文件只留在这台电脑上。",
    ),
    "step_references": ("## 1. Bring references", "## 1. 提供参考字"),
    "upload_tab": ("Upload", "上传"),
    "upload": (
        "A font, pictures named by character (永.png), or photos of the sheet",
        "字体文件、以汉字命名的图片（永.png），或字稿的照片",
    ),
    "font_options": ("For font collections and variable fonts", "字体集与可变字体"),
    "face": ("Face (--face), then Enter", "字体编号（--face），按回车确认"),
    "instance": ("Instance (--instance), then Enter", "实例（--instance），按回车确认"),
    "sheet_tab": ("Write on paper", "写在纸上"),
    "sheet_help": (
        "Print a sheet, fill it in with a dark pen, photograph each page, and upload the photos.",
        "打印字稿，用深色笔填写，逐页拍照后上传。",
    ),
    "count": ("Characters to write (48 to a page)", "要写的字数（每页 48 个）"),
    "latin": ("Add letters, digits and punctuation", "加上字母、数字和标点"),
    "paper": ("Paper", "纸张"),
    "make_sheet": ("Make the sheet", "生成字稿"),
    "draw_tab": ("Draw here", "在此手写"),
    "draw_char": ("Character to draw", "要写的字"),
    "pen": ("Pen width", "笔画粗细"),
    "undo": ("Undo stroke", "撤销一笔"),
    "add_drawing": ("Add this drawing", "添加这个字"),
    "start_over": ("Start over", "重新开始"),
    "start_over_check": ("Forget all references and the built font?", "清除所有参考字和已生成的字体？"),
    "no_references": (
        "What was read shows here. One character works, and 48 or more work better.",
        "读到的字会显示在这里。一个字就能用，48 个以上效果更好。",
    ),
    "references": (
        "{count:,} read. Click one that is wrong to drop it.",
        "已读取 {count:,} 个字。点击有误的字即可删除。",
    ),
    "dropped": ("Dropped {char}.", "已删除“{char}”。"),
    "previous": ("Previous", "上一页"),
    "next": ("Next", "下一页"),
    "page": ("Page {number} of {pages}.", "第 {number} 页，共 {pages} 页。"),
    "step_preview": ("## 2. Try it", "## 2. 预览"),
    "preview_text": ("Type anything", "输入任意文字"),
    "tune": ("Tune to my references (up to 3 minutes)", "按参考字微调（最多 3 分钟）"),
    "tuning": ("Tuning", "正在微调"),
    "tuned": (
        "Tuned. The preview and the next build use the tuned model.",
        "微调完成，预览和下次生成将使用微调后的模型。",
    ),
    "not_tuned": (
        "Tuning did not improve on the model, so it is used as it was.",
        "微调没有带来改进，继续使用原模型。",
    ),
    "cancel": ("Cancel", "取消"),
    "cancelled": ("Cancelled. Nothing was changed.", "已取消，没有任何改动。"),
    "step_build": ("## 3. Build", "## 3. 生成"),
    "job": ("What to make", "生成方式"),
    "new": ("A new font", "生成新字体"),
    "fill": ("Fill what my font lacks", "补全我的字体缺少的字"),
    "companion": ("Only what it lacks, as a second font", "只把缺少的字做成另一个字体"),
    "charset": ("Character set", "字符集"),
    "common": ("3,500 common", "3500 常用字"),
    "gb2312": ("GB2312 (Simplified)", "GB2312（简体）"),
    "gbk": ("GBK", "GBK"),
    "big5": ("Big5 (Traditional)", "Big5（繁体）"),
    "jisx0208": ("JIS X 0208 (Japanese)", "JIS X 0208（日文）"),
    "none": ("Only those I type", "只要我输入的字"),
    "more_chars": ("More characters", "其他字符"),
    "family": ("Font name", "字体名称"),
    "build": ("Build the font", "生成字体"),
    "building": ("Building", "正在生成"),
    "built": ("Built {count:,} characters.", "已生成 {count:,} 个字符。"),
    "coverage": (
        "Your font drew {before:,} of these {wanted:,} characters. Now {after:,} are covered.",
        "这 {wanted:,} 个字符中，原字体有 {before:,} 个，现在有 {after:,} 个。",
    ),
    "missing": ("Could not be made ({count:,}): {chars}", "无法生成（{count:,} 个）：{chars}"),
    "step_review": ("## 4. Review", "## 4. 检查"),
    "no_font": ("Build a font first.", "请先生成字体。"),
    "review": (
        "Doubtful glyphs ({count:,}) come first, in orange. Your own are green. Click one to replace it.",
        "可疑的字（{count:,} 个）排在最前，标为橙色；你自己的字标为绿色。点击即可替换。",
    ),
    "replace_char": ("Character to replace", "要替换的字"),
    "use_drawing": ("Use this drawing", "用手写的字替换"),
    "use_picture": ("Use a picture…", "上传图片替换…"),
    "replaced": ("Replaced {char}. The download has it.", "已替换“{char}”，下载的字体已更新。"),
    "step_download": ("## 5. Download", "## 5. 下载"),
    "format": ("Format", "格式"),
    "desktop": ("TTF or OTF, to install", "TTF 或 OTF（用于安装）"),
    "web": ("WOFF2, for web pages", "WOFF2（用于网页）"),
    "download": ("Download", "下载"),
    "paragraph": (
        "A paragraph, set below in that very file. What it lacks is grey.",
        "用该文件排出的段落，缺少的字显示为灰色。",
    ),
}
